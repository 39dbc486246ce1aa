package diff_test

import (
	"encoding/json"
	"strings"
	"testing"

	"filippo.io/age/armor"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/renderer"
	"github.com/resound/resound/renderer/diff"
	"github.com/resound/resound/schema"
)

const (
	secretFile = "secrets/prod/db.hcl"
	usesSecret = "file \"a.conf\" { content = \"pw=${secret(\"db\")}\" }\nreload { unit = \"orders.service\" }\n"
	everywhere = "orders in prod/bj, prod/gz, prod/sh: "
)

// secret needs no real ciphertext, as nothing here may open one.
func secret(version, ciphertext string, allow ...string) string {
	var armored strings.Builder
	w := armor.NewWriter(&armored)
	_, _ = w.Write([]byte(ciphertext))
	_ = w.Close()
	file := renderer.SecretFile{Secret: schema.Secret{Version: version, Ciphertext: armored.String(), SealedTo: []string{opsKey}}, Allow: allow}
	return string(file.Encode())
}

func TestNoticesAndEffects(t *testing.T) {
	plain, prod := conf("1"), fleet("prod")
	ownKey := newKey()
	ownKeys := `recipient "own" { key = "` + ownKey + "\" }\n" + strings.Replace(prod, "idc ", "app \"orders\" { recipients = [\"own\"] }\nidc ", 1)
	sealed := files{orders: usesSecret, secretFile: secret("version1", "cipher1", "orders")}
	for name, c := range map[string]struct {
		base, change files
		effect       diff.Effect
		want         string
	}{
		"new value":     {sealed, files{secretFile: secret("version2", "cipher2", "orders")}, "reload", everywhere + "secret db has a new value"},
		"reseal":        {sealed, files{secretFile: secret("version1", "cipher2", "orders")}, "none", everywhere + "secret db is resealed"},
		"wider allow":   {sealed, files{secretFile: secret("version1", "cipher1", "orders", "spy")}, "", "Secret db of prod is now allowed to spy"},
		"unused secret": {nil, files{secretFile: secret("version1", "cipher1", "spy")}, "", "New secret db of prod, allowed to spy"},
		"access":        {files{orders: plain, secretFile: sealed[secretFile]}, files{orders: usesSecret}, "reload", everywhere + "gains access to the secret db"},
		"recipient":     {nil, files{"resound.hcl": strings.Replace(prod, opsKey, newKey(), 1)}, "", "recipient ops has a new key, age1"},
		"app's keys":    {nil, files{"resound.hcl": ownKeys}, "", "orders in prod: has recipients of its own now"},
		"app's new key": {files{"resound.hcl": ownKeys}, files{"resound.hcl": strings.Replace(ownKeys, ownKey, newKey(), 1)}, "", "orders in prod: recipient own has a new key, age1"},
		"general keys":  {files{"resound.hcl": ownKeys}, files{"resound.hcl": prod}, "", "so the general ones can open its secrets"},
		"proxy":         {nil, files{"resound.hcl": strings.Replace(prod, "gz.example", "other.example", 1)}, "", "prod/gz: proxies change from gz.example:7400 to other.example:7400"},
		"new env":       {nil, files{"resound.hcl": fleet("prod", "dev")}, "", "dev/bj: new target, with the proxies bj.example:7400"},
		"rollout":       {files{orders: plain}, files{"resound.hcl": prod + `rollout "default" { steps = [1, "12.5%"] }`}, "", "from (all hosts at once) to (steps of 1, 12.5%"},
		"command":       {files{orders: plain}, files{orders: plain + `check { command = ["sh", "-c", "a && b"] }`}, "none", `new check command ["sh","-c","a && b"]`},
		"path":          {files{orders: plain}, files{orders: "file \"app.conf\" {\ncontent = \"1\\n\"\npath = \"/etc/x\"\n}"}, "write", "file app.conf is now written to /etc/x"},
		"mode":          {files{orders: plain}, files{orders: "file \"app.conf\" {\ncontent = \"1\\n\"\nmode = \"0600\"\n}"}, "write", "change from 0644 to 0600"},
		"mirror":        {sealed, files{orders: usesSecret + `kubernetes { namespace = "shop" }`}, "none", "in plaintext into the Kubernetes Secret shop/orders"},
		"account":       {files{orders: plain}, files{orders: plain + `kubernetes { namespace = "shop" }`}, "none", "service account shop/orders may now read"},
		"removed file":  {files{orders: plain + `file "b" { content = "b" }`}, files{orders: plain}, "write", "file b is removed from hosts"},
		"removed app":   {files{orders: plain}, files{orders: gone}, "retire", everywhere + "retired"},
		"mended app":    {files{orders: "nonsense"}, files{orders: plain}, "write", "ships all that was merged since its last release"},
		"build":         {files{orders: plain}, files{orders: plain + `build { values = { "main.v" = "2" } }`}, "build", "+-X 'main.v=2'"},
		"remote":        {files{orders: plain}, files{orders: plain + `remote { values = { on = true } }`}, "live", `"on": true`},
		"restart":       {files{orders: plain}, files{orders: conf("2") + "reload {\nstrategy = \"restart\"\nunit = \"a.service\"\n}"}, "restart", "new reload unit a.service"},
	} {
		t.Run(name, func(t *testing.T) {
			report := compare(t, c.base, c.change)
			var effect diff.Effect
			if len(report.Releases) > 0 {
				effect = report.Releases[0].Effect
			}
			if !report.OK || effect != c.effect {
				t.Errorf("the effect is %q, want %q; errors: %v", effect, c.effect, report.Errors)
			}
			asJSON, err := json.Marshal(report)
			testkit.Must(t, err)
			text := report.Text(diff.Style{})
			wantAll(t, text, c.want)
			wantNone(t, text+string(asJSON)+report.Markdown(commentLimit, ""), "version1", "version2", "AGE ENC", "\x02", `\u0002`)
		})
	}
}

func TestOnlyErrorsInWhatTheChangeTouchesFailIt(t *testing.T) {
	broken := files{"apps/old/app.hcl": "nonsense", orders: conf("1")}
	if report := compare(t, broken, files{orders: conf("2")}); !report.OK {
		t.Errorf("another app's error counts: %v", report.Errors)
	}
	report := compare(t, broken, files{orders: "\nfile \"a\" { content = nope }"})
	if report.OK || !strings.HasPrefix(report.Summary(), orders+":2:") {
		t.Errorf("OK: %t, %s", report.OK, report.Summary())
	}
	wantNone(t, report.Text(diff.Style{}), "retired", "removed")
	if report := compare(t, broken, files{"resound.hcl": gone}); report.OK || len(report.Releases) > 0 {
		t.Errorf("without resound.hcl: %+v", report)
	}

	ungated := files{orders: conf("1"), "resound.hcl": strings.Replace(fleet("prod"), `{ proxies = ["sh.example:7400"] }`, "{\nproxies = [\"sh.example:7400\"]\ngate = false\n}", 1)}
	report = compare(t, ungated, files{orders: `file "a" { content = { bj = "1", gz = "1" }[idc] }`})
	if !report.OK || len(report.Warnings) != 1 {
		t.Errorf("an error in an ungated target: %v, %v", report.Errors, report.Warnings)
	}
	wantAll(t, report.Text(diff.Style{}), "orders in prod/sh: does not render, so it keeps its last release")
}

// heads is a fleet of two hosts in each target that it has, which run every app.
type heads map[string]schema.Head

func (h heads) Head(p diff.Place) (schema.Head, bool) {
	head, ok := h[p.Target.IDC]
	return head, ok
}

func (h heads) Hosts(p diff.Place) ([]string, bool) {
	if _, ok := h[p.Target.IDC]; !ok {
		return nil, false
	}
	return []string{"web-1", "web-2"}, true
}

func TestTheFleetAddsHostsAndObstacles(t *testing.T) {
	const hook = `reload { unit = "a.service" }`
	base := files{orders: conf("1") + hook, "apps/search/app.hcl": conf("1")}
	change := files{orders: conf("2") + hook, "apps/search/app.hcl": conf("2")}
	rendered, err := renderer.Render(t.Context(), tree(files{"resound.hcl": fleet("prod"), orders: change[orders]}))
	testkit.Must(t, err)
	next := rendered.Apps["orders"].Bundles[schema.Target{Env: "prod", IDC: "bj"}]
	on := func(r schema.Release) schema.Stack { return schema.Stack{Stable: r} }
	old, ana := schema.Release{Digest: "old", Commit: "abcdef0123"}, &schema.Note{Who: "ana", Why: "bad pool"}
	for want, head := range map[string]schema.Head{
		"pinned by ana (bad pool), so this will not ship until resound unpin": {Stack: on(old), Pin: ana},
		"so merging ends the pin":                                       {Stack: on(schema.Release{Version: next.Version}), Pin: ana},
		"will not ship until resound resume":                            {Paused: ana},
		"will not ship until resound retry":                             {Refusals: []schema.Refusal{{Digest: next.Digest}}},
		"ships more than the diff shows, as hosts are still on abcdef0": {Stack: on(old)},
	} {
		report := compare(t, base, change)
		report.Observe(heads{"bj": head, "gz": {}}, true)
		wantAll(t, report.Text(diff.Style{}), "Changes 2 apps in 3 targets, on 4 hosts: 4 will reload", want, "orders, search in prod/sh: no proxy answers")
	}
	report := compare(t, base, change)
	if got := diff.Obstacles(report.Releases, heads{"bj": {Stack: on(old)}, "gz": {}, "sh": {}}, false); len(got) > 0 {
		t.Errorf("a base that is still rolling out is an obstacle: %v", got)
	}
}
