package hook

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
)

func TestOnlyLoopbackNeedsNoFlag(t *testing.T) {
	for address, allowed := range map[string]bool{
		"http://127.0.0.1:1/": true, "http://[::1]/": true, "http://LOCALHOST/": true, "http://[::ffff:127.0.0.1]/": true,
		"http://u:pw@app.example/": false, "http://127.0.0.1.example/": false, "http://localhost@app.example/": false,
		"http://localhost.example/": false, "http://app.localhost/": false, "http://localho\u017ft/": false, "http://localhost./": false,
		"http://127.1/": false, "http://2130706433/": false, "http://0177.0.0.1/": false, "http://0.0.0.0/": false, "http://:80/": false,
		"http://app.example#@127.0.0.1/": false, `http://127.0.0.1\@app.example/`: false,
	} {
		for _, b := range []schema.Bundle{
			{Confirm: &schema.Confirm{HealthURL: address}}, {Confirm: &schema.Confirm{VersionURL: address}}, {Reload: &schema.Reload{URL: address}},
		} {
			if _, err := (Policy{}).Permits(b); (err == nil) != allowed || err != nil && strings.Contains(err.Error(), "pw") {
				t.Errorf("%s: %v", address, err)
			}
		}
	}
}

func TestWhatANameResolvesToMustBeLoopbackToo(t *testing.T) {
	for address, allowed := range map[string]bool{"127.0.0.1:80": true, "[::1]:80": true, "192.0.2.1:80": false, "[2001:db8::1]:80": false} {
		if err := (Policy{}).permitsDial("tcp", address, nil); (err == nil) != allowed {
			t.Errorf("%s: %v", address, err)
		}
		testkit.Must(t, Policy{Exec: true}.permitsDial("tcp", address, nil))
	}
}

func TestOnlyAllowedUnitsWithRealNames(t *testing.T) {
	for name, allowed := range map[string]bool{
		"shop-a": true, "shop-a@1.service": true, `shop-a\x2db`: true,
		"shop-a.target": false, "sshd": false, "my-shop-a": false, "shop-*": false, "shop-a/../sshd": false,
		"shop-a sshd": false, "shop-a\nsshd": false, "shop-a\x00": false, "shop-" + strings.Repeat("a", 255): false,
	} {
		_, err := Policy{Units: []string{"shop-*"}}.Permits(schema.Bundle{Reload: &schema.Reload{Unit: UnitName(name)}})
		if (err == nil) != allowed {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestVariablesThatLoadCodeOrSteerTheAgentNeedTheFlag(t *testing.T) {
	for name, allowed := range map[string]bool{
		"PATH": true, "LDAP_URL": true, "BUILD_ID": true,
		"LD_PRELOAD": false, "LD_AUDIT": false, "LD_LIBRARY_PATH": false, "BASH_ENV": false, "RESOUND_ALLOW_EXEC": false,
	} {
		b := schema.Bundle{EnvVars: []schema.Variable{{Name: name}}}
		if _, err := (Policy{}).Permits(b); (err == nil) != allowed {
			t.Errorf("%s: %v", name, err)
		}
		_, err := Policy{Exec: true}.Permits(b)
		testkit.Must(t, err)
	}
}

func TestPIDFileStaysInsideTheAllowedFolder(t *testing.T) {
	run, outside := t.TempDir(), t.TempDir()
	testkit.Must(t, os.WriteFile(outside+"/pid", nil, 0o644))
	testkit.Must(t, os.Symlink(outside, run+"/folder"))
	testkit.Must(t, os.Symlink(outside+"/pid", run+"/file"))
	p := Policy{Folders: []string{run}, Shipped: func(string) bool { return false }}
	for file, allowed := range map[string]bool{
		run + "/pid": true, run + "/later/pid": true,
		run + "2/pid": false, run + "/../" + filepath.Base(outside) + "/pid": false, run + "/folder/pid": false, run + "/file": false, "pid": false,
	} {
		if err := p.permitsPIDFile(file); (err == nil) != allowed {
			t.Errorf("%s: %v", file, err)
		}
	}
}

type ownedBy struct {
	fs.FileInfo
	uid int
}

func (o ownedBy) Sys() any { return &syscall.Stat_t{Uid: uint32(o.uid)} }

func TestPIDFileNamesOnlyWhatItsOwnerCouldSignal(t *testing.T) {
	_, noProc := os.Stat("/proc/self")
	for uid, allowed := range map[int]bool{0: true, os.Geteuid(): true, os.Geteuid() + 1: noProc != nil} {
		if (Policy{}).permitsProcess(ownedBy{uid: uid}, os.Getpid()) != allowed {
			t.Errorf("a file of user %d: want %t", uid, allowed)
		}
	}
}
