package renderer_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/resound/resound/schema"
)

const inShop = "kubernetes { namespace = \"shop\" }\n"

func TestKubernetesFollowsItsLayers(t *testing.T) {
	r := render(t, repo(appA, `kubernetes {
  namespace = "shop-${env}"
  when "prod/bj" {
    name             = "a.v2"
    service_accounts = ["web", "batch/report", "web"]
    workloads        = ["Deployment/web"]
  }
  when "prod/sh" {
    mirror           = false
    service_accounts = []
  }
}`))
	for target, want := range map[schema.Target]schema.Kubernetes{
		stagingBJ: {Namespace: "shop-staging", Name: "a", ServiceAccounts: []string{"shop-staging/a"}},
		prodBJ:    {Namespace: "shop-prod", Name: "a.v2", ServiceAccounts: []string{"batch/report", "shop-prod/web"}, Workloads: []string{"deployment/web"}},

		{Env: "prod", IDC: "sh"}: {Namespace: "shop-prod"},
	} {
		if got := bundle(t, r, target).Kubernetes; !reflect.DeepEqual(got, &want) {
			t.Errorf("%s: got %+v, want %+v", target, got, want)
		}
	}
}

func TestWhatKubernetesWouldRefuseIsRefused(t *testing.T) {
	with := func(line string) string { return "kubernetes {\nnamespace = \"shop\"\n" + line + "\n}" }
	for text, want := range map[string]string{
		`kubernetes {}`:                             "has no namespace",
		`kubernetes { namespace = "a.b" }`:          `:1:26: "a.b" cannot name a namespace`,
		`kubernetes { namespace = host.name }`:      "known only on the host",
		with(`name = "Orders"`):                     "cannot name a ConfigMap",
		with(`mirror = "no"`):                       "mirror",
		with(`service_accounts = "web"`):            "service_accounts",
		with(`service_accounts = ["a/b/c"]`):        "cannot name a service account",
		with(`workloads = ["web"]`):                 `did you mean "deployment/web"?`,
		with(`workloads = ["deploymnt/web"]`):       `did you mean "deployment"?`,
		inShop + `file "a/b.txt" { content = "" }`:  `"a/b.txt" cannot be a key`,
		inShop + `file "a[0].txt" { content = "" }`: "cannot be a key",

		with("mirror = false\nworkloads = [\"daemonset/a\"]"): "only a mirrored app",
	} {
		wantError(t, want, appA, text)
	}
	wantError(t, `"my_app" cannot name a ConfigMap; set name`, "apps/my_app/app.hcl", inShop)
}

func TestAnObjectHoldsOneMiB(t *testing.T) {
	const app = `file "big" { source = "big" }` + "\n"
	for size, fits := range map[int]bool{300 << 10: true, 1 << 20: true, 1<<20 + 1: false, 1200 << 10: false} {
		big := strings.Repeat("x", size)
		if fits {
			bundle(t, render(t, repo(appA, app+inShop, "apps/a/big", big)), prodBJ)
			continue
		}
		wantError(t, fmt.Sprintf("the ConfigMap would hold %d bytes", size), appA, app+inShop, "apps/a/big", big)
		bundle(t, render(t, repo(appA, app+"kubernetes {\nnamespace = \"shop\"\nmirror = false\n}", "apps/a/big", big)), prodBJ)
	}
}

func TestSpringFindsItsFileAmongSeveralKeys(t *testing.T) {
	const spring = `file "application.yaml" { values = { a = 1 } }` + "\n"
	for more, want := range map[string]string{
		"":                                "application.yaml",
		`remote { values = { a = 1 } }`:   "application.yaml .remote.json a.yaml",
		`file "a.yaml" { values = {} }`:   "a.yaml application.yaml",
		`env_vars { values = { A = 1 } }`: "application.yaml .env_vars a.yaml",
	} {
		var keys []string
		for _, k := range bundle(t, render(t, repo(appA, inShop+spring+more)), prodBJ).MirrorKeys() {
			keys = append(keys, k.Key)
		}
		if got := strings.Join(keys, " "); got != want {
			t.Errorf("with %s: got %s, want %s", more, got, want)
		}
	}
}

func TestALevelThatTheMirrorCannotReachIsWarnedOf(t *testing.T) {
	const byApp = `confirm { by = "app" }`
	const rolled = "kubernetes {\nnamespace = \"shop\"\nworkloads = [\"deployment/a\"]\n}\nreload { strategy = \"restart\" }\n"
	for text, want := range map[string]string{
		inShop + `reload {}`: "once its ConfigMap is written",
		inShop + byApp:       "once its ConfigMap is written",
		rolled + byApp:       "once its workloads have rolled",
	} {
		if r := render(t, repo(appA, text)); errorMessages(r) != "" || strings.Count(messages(r), want) != 1 {
			t.Errorf("%s gives\n%s", text, messages(r))
		}
	}
	for _, text := range []string{inShop, rolled} {
		if got := messages(render(t, repo(appA, text))); strings.Contains(got, "will count") {
			t.Errorf("%s gives\n%s", text, got)
		}
	}
}
