package sealed_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/format"
	"github.com/resound/resound/schema/sealed"
)

func TestAShellReadsBackVariablesAndArguments(t *testing.T) {
	values := []string{"--region=bj", "", "it's two words", "l1\nl2\n", `$HOME "q" \ #x *`, "上海"}
	var b schema.Bundle
	for i, v := range values {
		b.Args = append(b.Args, format.Literal([]byte(v)))
		b.EnvVars = append(b.EnvVars, schema.Variable{Name: string(rune('A' + i)), Value: b.Args[i]})
	}
	o, err := new(sealed.Keyring).Materialize(b, sealed.Host{})
	testkit.Must(t, err)
	if !slices.Equal(o.Args, values) || o.EnvVars[2] != "C=it's two words" || string(o.Remote) != "{}\n" {
		t.Errorf("opened as %q, %q and %q", o.Args, o.EnvVars, o.Remote)
	}
	words := strings.NewReplacer("bj\n", "bj ", "'\n", "' ").Replace(string(o.Files[1].Content))
	script := string(o.Files[0].Content) + `printf '%s\0' "$A" "$B" "$C" "$D" "$E" "$F" ` + words
	out, err := exec.CommandContext(t.Context(), "sh", "-c", script).Output()
	if want := strings.Repeat(strings.Join(values, "\x00")+"\x00", 2); err != nil || string(out) != want {
		t.Errorf("sh read %q (%v), want %q", out, err, want)
	}
}

func TestOnlyCompanionsWithASecretArePrivate(t *testing.T) {
	p, _, _ := pairs(t)
	keys, err := load(t, p.private)
	testkit.Must(t, err)
	s, err := seal(t, "prod", p)
	testkit.Must(t, err)
	b := schema.Bundle{
		Target: schema.Target{Env: "prod", IDC: "bj"}, Secrets: []schema.Secret{s}, Owner: "shop",
		Args: []format.Text{{{Func: format.Base64Encode, Arg: format.Text{{Secret: "db"}}}}}, Remote: format.Literal([]byte(`{"a":1}`)),
	}
	o, err := keys.Materialize(b, sealed.Host{})
	testkit.Must(t, err)
	if env, args, remote := o.Files[0], o.Files[1], o.Files[2]; !env.Blank || args.Mode != 0o600 || args.Owner != "shop" || remote.Mode != 0o644 || remote.Blank {
		t.Errorf("got %+v", o.Files)
	}
	o, err = new(sealed.Keyring).Materialize(sealed.Mask(b, func(format.Piece) (string, bool) { return "<x>", true }), sealed.Host{})
	if err != nil || o.Args[0] != "base64encode(<x>)" || !b.Args[0].HasSecret() {
		t.Errorf("masked as %v (%v)", o, err)
	}
}
