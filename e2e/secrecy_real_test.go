//go:build real

package e2e_test

import (
	"fmt"
	"path/filepath"
	"testing"
)

func TestRealAgeOpensASealedFile(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	s := shell{t: t, dir: t.TempDir()}.with("HOME=" + home)
	keys, blocks := keysOfEachKind(s)
	const value = "one\n\x00\xfftwo\n"
	for kind, identity := range keys {
		writeFile(t, filepath.Join(home, "ops.key"), readFile(t, identity))
		writeFile(t, filepath.Join(s.dir, "resound.hcl"), blocks+fmt.Sprintf("env \"prod\" {\nrecipients = [%q]\nidc \"bj\" {}\n}", kind))
		s.seal("mysql.orders", "orders", value)
		if r := s.script(manual(t, "The file", 1)[0]); r.stdout != value {
			t.Errorf("%s: %s", kind, r)
		}
	}
}
