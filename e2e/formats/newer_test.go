package formats_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"filippo.io/age/armor"
	"go.etcd.io/bbolt"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
)

const (
	upgrade     = "written by a newer release; upgrade this program"
	newerRecord = `{"format":99,"record":"of another shape"}`
)

// current is the sample that these tests make newer.
func current(t *testing.T) sample {
	t.Parallel()
	return sampleOf(t, schema.Format)
}

func TestANewerRepositoryOrSealedFileIsRefusedAndLeftAlone(t *testing.T) {
	s := current(t)
	identity, _ := key(t)
	const set, reseal = "echo new | resound secret set mysql.orders --env prod", "resound secret reseal --force --identity $KEY"
	for file, commands := range map[string][]string{
		"resound.hcl":                   {"resound check", "resound fmt", "resound render --out out", "resound import --app more apps/orders/schema.json", set, reseal},
		"secrets/prod/mysql.orders.hcl": {"resound check", "resound secret get mysql.orders --env prod --identity $KEY", set, reseal},
	} {
		dir := s.config()
		edit(t, filepath.Join(dir, file), "= 1\n", "=     99\nmore = true\n")
		before := treeOf(t, dir)
		for _, command := range commands {
			proc.Script(t, dir, []string{"KEY=" + identity}, command).Exits(1, file, "format 99", "upgrade")
			testkit.Must(t, before.differs(treeOf(t, dir)))
		}
	}
}

func TestANewerPlaintextIsRefusedAndLeftAlone(t *testing.T) {
	dir := current(t).config()
	identity, public := key(t)
	recipient, err := agessh.ParseRecipient(public)
	testkit.Must(t, err)
	var ciphertext strings.Builder
	armored := armor.NewWriter(&ciphertext)
	plain, err := age.Encrypt(armored, recipient)
	testkit.Must(t, err)
	_, err = io.WriteString(plain, "resound:v99 of another shape\n")
	testkit.Must(t, errors.Join(err, plain.Close(), armored.Close()))
	file := filepath.Join(dir, "secrets/prod/mysql.orders.hcl")
	attributes, _, _ := strings.Cut(readFile(t, file), armor.Header)
	writeFile(t, file, attributes+ciphertext.String()+"EOT\n")

	before := treeOf(t, dir)
	for _, command := range []string{"secret get mysql.orders --env prod", "secret reseal --force"} {
		proc.Script(t, dir, []string{"KEY=" + identity}, "resound "+command+" --identity $KEY").Exits(1, "mysql.orders", upgrade)
	}
	testkit.Must(t, before.differs(treeOf(t, dir)))
}

func requireRefusal(t *testing.T, p *proc.Process, texts ...string) {
	t.Helper()
	if code := p.Start().Wait(); code != 1 || slices.ContainsFunc(append(texts, upgrade), func(text string) bool { return !strings.Contains(p.Log(), text) }) {
		t.Errorf("want exit 1, and a refusal with %q; got %d", texts, code)
	}
}

func TestANewerStateFolderIsRefusedAndLeftAlone(t *testing.T) {
	s, d := current(t), newIDC(t)
	repo := s.checkout().Dir
	for name, program := range map[string]func(state string) *proc.Process{
		"proxy":       func(state string) *proc.Process { return d.newProxy(state, "--embed-etcd", testkit.FreeAddr(t)) },
		"syncer":      func(state string) *proc.Process { return d.newSyncer(repo, state) },
		"dev":         func(state string) *proc.Process { return newDev(t, repo, state) },
		"node":        func(state string) *proc.Process { return s.newNodeAgent(d, state) },
		"web-1-state": func(state string) *proc.Process { return d.newAgent("web-1", state, t.TempDir()) },
	} {
		state := s.unpack(name)
		edit(t, filepath.Join(state, "format"), fmt.Sprint(schema.Format), "99")
		before := treeOf(t, state)
		requireRefusal(t, program(state), state, `"format" says 99`)
		testkit.Must(t, before.differs(treeOf(t, state)))
	}
}

// As when only copy.db is brought back from a backup, without the folder's format.
func TestANewerCopyIsRefusedAndLeftAlone(t *testing.T) {
	s := current(t)
	d, etcd := idcWith(t, nil)
	state, key := s.unpack("proxy"), []byte(prefix+"heads/pinned")
	inCopy := func(do func(records *bbolt.Bucket) error) {
		db, err := bbolt.Open(filepath.Join(state, "copy.db"), 0o600, nil)
		testkit.Must(t, err)
		defer db.Close()
		testkit.Must(t, db.Update(func(tx *bbolt.Tx) error { return do(tx.Bucket([]byte("records"))) }))
	}
	inCopy(func(records *bbolt.Bucket) error { return records.Put(key, []byte(newerRecord)) })
	requireRefusal(t, d.newProxy(state, "--etcd", d.etcd), "copy.db", string(key))
	inCopy(func(records *bbolt.Bucket) error {
		return tree{"head": newerRecord}.differs(tree{"head": string(records.Get(key))})
	})
	testkit.Must(t, tree{}.differs(recordsIn(t, etcd)))
}

func TestAProxyWritesNothingToAnEtcdWithANewerRecord(t *testing.T) {
	s := current(t)
	commit := headIn(t, s.records(), "orders").Stable.Commit
	for _, name := range []string{"heads/orders", "stacks/orders", "echoes/orders/web-1", "verdicts/" + string(commit)} {
		t.Run(filepath.Dir(name), func(t *testing.T) {
			s := current(t)
			records := s.records()
			records[prefix+name] = newerRecord
			d, etcd := idcWith(t, records)
			d.startProxy(s.unpack("proxy"), "--etcd", d.etcd, "--collect", "10ms").AwaitLog(prefix + name + ": format 99: " + upgrade)
			state := s.unpack("web-1-state")
			agent := d.newAgent("web-1", state, s.unpack("web-1-root")).Start()
			d.ask("unpin pinned --target prod").Exits(1, prefix+name, upgrade)
			agent.AwaitLog("cannot echo")
			awaitServed(t, agent, state)
			testkit.Must(t, records.differs(recordsIn(t, etcd)))
		})
	}
}

func TestAnAgentKeepsItsFilesWhenEtcdHasSomethingNewer(t *testing.T) {
	s := current(t)
	records := s.records()
	digest, stack := schema.DigestOf([]byte(newerRecord)), headIn(t, records, "pinned").Stack
	stack.Serial++
	stack.Stable.Digest, stack.Stable.Assigned = digest, stack.Serial
	maps.Copy(records, tree{
		prefix + "stacks/orders":                              newerRecord,
		prefix + "stacks/pinned":                              string(schema.Encode(stack)),
		prefix + "bundles/pinned/" + string(digest) + "/0000": newerRecord,
	})
	d, _ := idcWith(t, records)
	root := s.unpack("web-1-root")
	orders, pinned := visible(t, root, "orders"), visible(t, root, "pinned")
	agent := d.newAgent("web-1", s.unpack("web-1-state"), root).Start()
	agent.AwaitLog(prefix + "stacks/orders: format 99: " + upgrade)
	agent.AwaitLog(fmt.Sprintf("bundle %.12s: format 99: %s", digest, upgrade))
	agent.Stop(syscall.SIGTERM)
	testkit.Must(t, orders.differs(visible(t, root, "orders")))
	testkit.Must(t, pinned.differs(visible(t, root, "pinned")))
}

func TestANewerInstalledFolderIsRefusedAndLeftAlone(t *testing.T) {
	s := current(t)
	root := s.unpack("web-1-root")
	manifest, err := filepath.EvalSymlinks(filepath.Join(root, "orders/..data/..manifest"))
	testkit.Must(t, err)
	writeFile(t, manifest, newerRecord)
	before := treeOf(t, filepath.Join(root, "orders"))
	agent := newIDC(t).newAgent("web-1", s.unpack("web-1-state"), root).Start()
	agent.AwaitLog(filepath.Base(filepath.Dir(manifest)) + "/..manifest: format 99: " + upgrade)
	agent.Stop(syscall.SIGTERM)
	testkit.Must(t, before.differs(treeOf(t, filepath.Join(root, "orders"))))
}
