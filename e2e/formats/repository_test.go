package formats_test

import (
	"os"
	"slices"
	"testing"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/renderer"
	"github.com/resound/resound/schema"
)

// Other bytes for the same repository would roll every app out on upgrading.
func TestTheRepositoryRendersTheBundlesThatWerePublished(t *testing.T) {
	eachFormat(t, func(s sample) {
		result, err := renderer.Render(s.Context(), os.DirFS(s.path("config")))
		testkit.Must(s, err)
		if mistakes := result.AllDiagnostics().Errors(); len(mistakes) > 0 || len(result.Apps) < 5 {
			s.Fatalf("%d apps render: %v", len(result.Apps), mistakes)
		}
		records := s.records()
		for name, app := range result.Apps {
			history := headIn(s, records, name).History
			got, want := app.Bundles[target], history[slices.IndexFunc(history, func(e schema.Entry) bool { return e.Action == schema.Shipped })]
			if got.Digest != want.Digest || got.Version != want.Version {
				s.Errorf("%s renders as version %s,\n%s\nand was published as %s,\n%s",
					name, got.Version, got.Bytes, want.Version, records[prefix+"bundles/"+name+"/"+string(want.Digest)+"/0000"])
			}
		}
	})
}

func TestTheSealedFileOpensAndReseals(t *testing.T) {
	eachFormat(t, func(s sample) {
		identity, _ := key(s)
		const get = "resound secret get mysql.orders --env prod --identity $KEY\n"
		got := proc.Script(s, s.config(), []string{"KEY=" + identity}, get+"resound secret reseal --force --identity $KEY >&2\n"+get)
		if got.Exits(0, "mysql.orders").Stdout != password+password {
			s.Errorf("before and after a reseal it holds %q", got.Stdout)
		}
	})
}

func headIn(t testing.TB, records tree, app string) schema.Head {
	t.Helper()
	head, err := schema.Decode[schema.Head]([]byte(records[prefix+"heads/"+app]))
	testkit.Must(t, err)
	return head
}
