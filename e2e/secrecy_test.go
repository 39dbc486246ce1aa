package e2e_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
)

func TestOnlyHostsSeeASecret(t *testing.T) { onlyHostsSeeASecret(t, local) }

// The planted value travels beside the secret, unsealed. A place in which it is
// not found has not really been searched.
func onlyHostsSeeASecret(t *testing.T, r rig) {
	t.Parallel()
	c := newShop(t, r)
	secret, planted := "s"+rand.Text(), "p"+rand.Text()
	c.shell.seal("db", "orders", secret)
	c.ship(files{ordersHCL: plainApp(planted + ` ${secret("db")} ${base64encode(secret("db"))}`), billingHCL: plainApp(planted)})
	want := planted + " " + secret + " " + base64.StdEncoding.EncodeToString([]byte(secret))
	c.requireFile("orders", appFile, want)

	// Repairs and failures are when programs are tempted to quote a file.
	h := c.hosts[0]
	h.Kill()
	writeFile(t, h.path("orders", appFile), want+" edited")
	h.Start().AwaitLog("repaired")
	broken := c.forge.merge("Break orders", files{ordersHCL: plainApp(`${secret("db")} ${` + planted + `}`)})
	c.awaitStatus(broken, whole, schema.Failure, planted)

	requireAbsent(t, c.places(), secret, planted)
}

func requireAbsent(t *testing.T, places map[string]place, secret, planted string) {
	t.Helper()
	leak, control := spellings(secret), spellings(planted)
	// Records hold bytes as base64, which would encode base64encode(secret) again.
	for _, once := range spellings(secret)[1:] {
		leak = append(leak, spellings(string(once))...)
	}
	for name, p := range places {
		found := false
		p.read(t, func(where string, data []byte) {
			found = found || control.in(data)
			if leak.in(data) {
				t.Errorf("%s: the secret is in %s", name, where)
			}
		})
		if !found {
			t.Errorf("%s: the search missed the planted value", name)
		}
	}
}

func TestSearchFindsBase64AtAnyOffset(t *testing.T) {
	value := rand.Text()
	for _, prefix := range []string{"", "a", "ab"} {
		encoded := base64.StdEncoding.AppendEncode(nil, []byte(prefix+value+"tail"))
		if !spellings(value).in(encoded) || spellings(rand.Text()).in(encoded) {
			t.Errorf("wrong answer after the prefix %q", prefix)
		}
	}
}

type needles [][]byte

// spellings gives value as it stands, and as it reads inside a longer base64
// text at each of the three alignments.
func spellings(value string) needles {
	all := needles{[]byte(value)}
	for skip := range 3 {
		part := value[skip:]
		all = append(all, base64.StdEncoding.AppendEncode(nil, []byte(part[:len(part)/3*3])))
	}
	return all
}

func (n needles) in(data []byte) bool {
	return slices.ContainsFunc(n, func(needle []byte) bool { return bytes.Contains(data, needle) })
}

// A place is files and folders.
type place []string

// places is everything but the hosts' installed files.
func (c *cluster) places() map[string]place {
	all := map[string]place{"the forge": c.forge.folders(), "the syncer's state": {c.syncerState}}
	for _, d := range c.idcs {
		all["the etcd and proxy folders of "+d.name] = slices.Compact(place{d.proxyState, d.etcdData})
		all["the etcd keys of "+d.name] = place{c.dumpKeys(d)}
	}
	for _, h := range c.hosts {
		all["the state of "+h.Name] = place{h.state}
	}
	for _, p := range c.processes() {
		all["logs and working folders"] = append(all["logs and working folders"], p.LogFile, p.Dir)
	}
	return all
}

func (c *cluster) dumpKeys(d *idc) (path string) {
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{c.url(d.etcdAddr)}, TLS: c.clientTLS()})
	testkit.Must(c.t, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(c.t.Context(), testkit.Patience)
	defer cancel()
	resp, err := client.Get(ctx, "\x00", clientv3.WithFromKey())
	testkit.Must(c.t, err)
	var dump []byte
	for _, kv := range resp.Kvs {
		dump = slices.Concat(dump, kv.Key, kv.Value)
	}
	return writeFile(c.t, filepath.Join(c.t.TempDir(), "keys"), string(dump))
}

// read visits every file, and every git object, which is compressed on disk.
func (p place) read(t testing.TB, visit func(where string, data []byte)) {
	t.Helper()
	for _, root := range p {
		testkit.Must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			var data []byte
			switch {
			case err != nil:
			case entry.Type().IsRegular():
				data, err = os.ReadFile(path)
			case entry.IsDir() && strings.HasSuffix(path, "/objects/pack"):
				git := exec.Command("git", "--git-dir", filepath.Join(path, "../.."), "cat-file", "--batch-all-objects", "--batch")
				git.Env = proc.Env()
				data, err = git.Output()
			}
			visit(path, data)
			if errors.Is(err, fs.ErrNotExist) && path != root {
				return nil // a running program's temporary file
			}
			return err
		}))
	}
}
