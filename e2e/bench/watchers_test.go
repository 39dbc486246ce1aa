//go:build linux

package bench_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema/store"
	"github.com/resound/resound/schema/trust"
)

// bareKey is one that hosts may read.
var bareKey = store.Prefix(prodBJ) + "bare"

// watchers are the baseline's processes. They all print into one pipe.
type watchers struct {
	*installation
	processes []*proc.Process
	files     []string
	printed   *os.File
}

func (in *installation) startWatchers(n int) *watchers {
	b, w := in.b, &watchers{installation: in}
	program, pipe := proc.Build(b, "./e2e/bench/barewatcher"), filepath.Join(b.TempDir(), "pipe")
	testkit.Must(b, unix.Mkfifo(pipe, 0o600))
	var err error
	w.printed, err = os.OpenFile(pipe, os.O_RDWR, 0)
	testkit.Must(b, err)
	b.Cleanup(func() { _ = w.printed.Close() })
	for i := range n {
		name, file := fmt.Sprintf("watcher-%04d", i), filepath.Join(b.TempDir(), "application.yaml")
		f := in.issue(trust.Host, prodBJ, name)
		p := proc.New(b, name, "sh", "-c", `exec "$@" >"$0"`, pipe, "nice", "-n", fmt.Sprint(in.nice), program, in.etcdURL, f.CA, f.Cert, f.Key, bareKey, file).Start()
		w.processes, w.files = append(w.processes, p), append(w.files, file)
	}
	w.await()
	return w
}

// await waits for a line from each.
func (w *watchers) await() {
	testkit.Must(w.b, w.printed.SetReadDeadline(time.Now().Add(testkit.Patience)))
	_, err := io.ReadFull(w.printed, make([]byte, len(w.processes)))
	testkit.Must(w.b, err)
}

func (w *watchers) put(content []byte) {
	_, err := w.etcd.Put(w.b.Context(), bareKey, string(content))
	testkit.Must(w.b, err)
}

// holds fails the benchmark unless each file has this content.
func (in *installation) holds(content []byte, files ...string) {
	for _, file := range files {
		got, err := os.ReadFile(file)
		testkit.Must(in.b, err)
		if string(got) != string(content) {
			in.b.Fatalf("%s holds %q, want %q", file, got, content)
		}
	}
}
