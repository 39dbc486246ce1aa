//go:build real

package manual_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/giteatest"
)

// A network gives each port of each machine of the guide a port on loopback.
type network struct {
	t     testing.TB
	pki   string
	forge *strings.Replacer
	addrs map[string]string
}

func newNetwork(t testing.TB, pki string, forge *giteatest.Server, repo *giteatest.Repo) *network {
	return &network{t, pki, strings.NewReplacer(
		"git@git.example:ops/config.git", repo.PushURL, "https://git.example/ops/config.git", repo.CloneURL,
		"https://git.example/api/v1", forge.URL, "ops/config", repo.Name,
		"https://resound.example", "http://syncer.bj.example:7300",
	), map[string]string{}}
}

func (n *network) addr(machine, port string) string {
	if n.addrs[machine+":"+port] == "" {
		n.addrs[machine+":"+port] = testkit.FreeAddr(n.t)
	}
	return n.addrs[machine+":"+port]
}

var (
	withPort  = regexp.MustCompile(`([\w-]+)\.(\w+)\.example:(\d+)`)
	bareName  = regexp.MustCompile(`[\w$-]+\.\w+\.example`)
	listening = regexp.MustCompile(`(=|//)(?:0\.0\.0\.0)?:(\d{4})\n`)
)

// onLoopback leaves no name in text that could be dialled.
func (n *network) onLoopback(text string) string {
	text = withPort.ReplaceAllStringFunc(n.forge.Replace(text), func(addr string) string {
		m := withPort.FindStringSubmatch(addr)
		return n.addr(strings.TrimSuffix(m[1]+"."+m[2], ".bj"), m[3])
	})
	if text = bareName.ReplaceAllString(text, "127.0.0.1"); strings.Contains(text, ".example") || strings.Contains(text, "0.0.0.0") {
		n.t.Fatalf("this would leave loopback:\n%s", text)
	}
	return text
}

// A machine is a folder that stands for its root, with the packages installed.
type machine struct {
	*network
	name, dir string
	term      terminal
	daemon    *proc.Process
}

func (n *network) machine(name string) *machine {
	m := &machine{network: n, name: name, dir: n.t.TempDir()}
	m.term = newTerminal(n.t, m.dir)
	testkit.Must(n.t, os.CopyFS(m.dir, os.DirFS(n.pki)))
	m.term.run("rm ca.key ops.age; mkdir -p etc/default etc/resound")
	for _, file := range []string{"agent.env", "proxy.env", "syncer.env"} {
		settings := regexp.MustCompile(`(?m)^#.*`).ReplaceAllString(readFile(n.t, filepath.Join(proc.Root(), "packaging/settings", file)), "")
		testkit.Must(n.t, os.WriteFile(filepath.Join(m.dir, "etc/resound", file), []byte(m.local(settings)), 0o600))
	}
	return m
}

// local moves the paths in text into the machine's folder, and gives it its own ports.
func (m *machine) local(text string) string {
	text = listening.ReplaceAllString(text, "${1}"+m.name+".bj.example:${2}\n")
	return strings.NewReplacer("/etc/", m.dir+"/etc/", "/var/lib/", m.dir+"/var/lib/").Replace(m.onLoopback(text))
}

var (
	firstVariable = regexp.MustCompile(`^[A-Z]+=.*\n`)
	owner         = regexp.MustCompile(` -o \w+`)
	startUnit     = regexp.MustCompile(`(?m)^systemctl (?:enable --now|restart --no-block) (\S+)\n`)
)

// setUp runs a block with this value for the variable that it begins with, and
// then the unit that it ends by starting.
func (m *machine) setUp(variable, block string) *machine {
	m.t.Helper()
	if name, value, ok := strings.Cut(variable, "="); ok {
		block = strings.ReplaceAll(firstVariable.ReplaceAllString(block, ""), "$"+name, value)
	}
	unit := startUnit.FindStringSubmatch(block)
	if unit == nil {
		m.t.Fatalf("this starts no unit:\n%s", block)
	}
	m.term.run(m.local(owner.ReplaceAllString(strings.TrimSuffix(block, unit[0]), "")))

	// As Debian's etcd.service has them.
	settings, command := "/etc/default/etcd", "etcd"
	if unit[1] != "etcd" {
		text := readFile(m.t, filepath.Join(proc.Root(), "packaging/systemd", unit[1]+".service"))
		settings = regexp.MustCompile(`EnvironmentFile=(.*)`).FindStringSubmatch(text)[1]
		command = regexp.MustCompile(`ExecStart=(?:/usr/bin/)?(.*)`).FindStringSubmatch(text)[1]
	}
	m.daemon = proc.New(m.t, m.name, "sh", "-ec", m.term.script("set -a; . "+m.local(settings)+"; exec "+command)).Start()
	return m
}
