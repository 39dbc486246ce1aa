package formats_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
)

const applicationYAML = `tags:
  - web
  - paged
host: "web-1"
shard: 7
country: "NO"
ratio: 2.0
big: 9007199254740995
db:
  host: db.bj.example
  port: 3306
  password: "not \"secret\" $1"
  connect_timeout: "3s"
dsn: "mysql://orders:not%20%22secret%22%20%241@db.bj.example"
`

// visible is what an app finds in its folder.
func visible(t testing.TB, root, app string) tree {
	all := treeOf(t, filepath.Join(root, app, "..data")+"/")
	delete(all, "..manifest")
	return all
}

// awaitServed returns once the agent itself answers for each app, as it does
// when the files are in place.
func awaitServed(t testing.TB, agent *proc.Process, state string) {
	for app := range strings.SplitSeq(hostApps, ",") {
		env := []string{"RESOUND_STATE=" + state, "RESOUND_ROOT=" + t.TempDir()}
		agent.Await(func() error { return proc.Script(t, "", env, "resound-agent get --app "+app).Check(0, `"disk"`) })
	}
}

func TestAnAgentInstallsFromItsCacheAlone(t *testing.T) {
	eachFormat(t, func(s sample) {
		state, root, was := s.unpack("web-1-state"), s.TempDir(), s.unpack("web-1-root")
		awaitServed(s, newIDC(s).newAgent("web-1", state, root).Start(), state)
		for app := range strings.SplitSeq(hostApps, ",") {
			testkit.Must(s, visible(s, was, app).differs(visible(s, root, app)))
		}
		if got := readFile(s, filepath.Join(root, "orders/application.yaml")); got != applicationYAML {
			s.Errorf("application.yaml holds:\n%s", got)
		}
	})
}

func TestAnAgentKnowsItsInstalledFilesAsItsOwn(t *testing.T) {
	eachFormat(t, func(s sample) {
		state, root := s.unpack("web-1-state"), s.unpack("web-1-root")
		files, cache, orders := treeOf(s, root), treeOf(s, filepath.Join(state, "cache")), visible(s, root, "orders")
		agent := newIDC(s).newAgent("web-1", state, root).Start()
		awaitServed(s, agent, state)
		agent.Stop(syscall.SIGTERM)

		testkit.Must(s, orders.differs(visible(s, root, "orders")))
		now := treeOf(s, root)
		for name := range now {
			if strings.Contains(name, "displaced") || filepath.Base(name) == ".token" && now[name] != files[name] {
				s.Errorf("the agent took %s for someone else's", name)
			}
		}
		// The samples' files belonged to root. For anyone else a set is rightly written again.
		if os.Geteuid() == 0 && os.Getegid() == 0 {
			testkit.Must(s, errors.Join(files.differs(now), cache.differs(treeOf(s, filepath.Join(state, "cache")))))
		}
	})
}

// This is also how the SDK starts while the agent is down.
func TestAnAppReadsTheInstalledFilesWithoutAnAgent(t *testing.T) {
	eachFormat(t, func(s sample) {
		env := []string{"RESOUND_STATE=" + s.TempDir(), "RESOUND_ROOT=" + s.unpack("web-1-root")}
		var got struct {
			Version schema.Version
			Values  map[string]string
			Files   map[string]string
			EnvVars []string `json:"env_vars"`
			Args    []string
		}
		testkit.Must(s, json.Unmarshal([]byte(proc.Script(s, "", env, "resound-agent get --app orders").Exits(0).Stdout), &got))
		if got.Version != headIn(s, s.records(), "orders").Stable.Version || got.Files["application.yaml"] != applicationYAML ||
			fmt.Sprintf("%q %q %q", got.Values, got.EnvVars, got.Args) != `map["log_level":"info"] ["JAVA_TOOL_OPTIONS=-Xmx2048m"] ["--region=bj" "two words"]` {
			s.Errorf("the app gets %+v", got)
		}
	})
}

// newNodeAgent has an API server that is down, so it cannot ask which pods there are.
func (s sample) newNodeAgent(d idc, state string) *proc.Process {
	token := filepath.Join(s.TempDir(), "token")
	writeFile(s, token, "unused")
	return d.newHost("resound-agent", "node-1", "--kubernetes", "--state", state, "--listen", testkit.FreeAddr(s),
		"--kube-api", "https://"+testkit.FreeAddr(s), "--kube-ca", s.path("pki/ca.pem"), "--kube-token-file", token)
}

func TestANodeAgentStillSpeaksForItsPods(t *testing.T) {
	eachFormat(t, func(s sample) {
		d, etcd := idcWith(s, nil)
		d.startProxy(s.TempDir(), "--etcd", d.etcd)
		want := headIn(s, s.records(), "cart").Stable
		s.newNodeAgent(d, s.unpack("node")).Start().Await(func() error {
			e, err := schema.Decode[schema.Echo]([]byte(recordsIn(s, etcd)[prefix+"echoes/cart/"+pod]))
			if err == nil && !e.Confirms(want) {
				err = fmt.Errorf("the pod's echo is %+v", e)
			}
			return err
		})
	})
}
