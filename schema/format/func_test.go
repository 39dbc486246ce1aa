package format_test

import (
	"net/url"
	"testing"

	"github.com/resound/resound/schema/format"
)

func TestURLEncodeReadsBackInEveryPartOfAURL(t *testing.T) {
	const value = "two words+@:/?#&=%é"
	encoded, err := format.URLEncode.Apply(format.Literal([]byte(value)))
	if err != nil {
		t.Fatal(err)
	}
	b, _ := encoded.Bytes()
	u, err := url.Parse("mysql://me:" + string(b) + "@db/" + string(b) + "?k=" + string(b))
	if err != nil {
		t.Fatal(err)
	}
	if password, _ := u.User.Password(); password != value || u.Path != "/"+value || u.Query().Get("k") != value {
		t.Errorf("%s reads as %q, %q and %q", b, password, u.Path, u.Query().Get("k"))
	}
}
