package e2e_test

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema/trust"
)

func TestTheConsoleActsOnlyWithAnOperatorsCertificate(t *testing.T) {
	t.Parallel()
	r := local
	r.tls = true
	c := newShop(t, r)
	c.ship(files{ordersHCL: plainApp("orders 2")})
	const token = "0123456789abcdef"
	addr := c.syncer.Argv[slices.Index(c.syncer.Argv, "--listen")+1]
	rollBack := func(want string) {
		t.Helper()
		c.syncer.Await(func() error {
			req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+addr+"/api/v1/apps/orders/actions/rollback",
				strings.NewReader(`{"targets": ["prod/bj"], "reason": "slow"}`))
			testkit.Must(t, err)
			req.Header.Set("Authorization", "Bearer "+token)
			resp, err := http.DefaultClient.Do(req)
			if err != nil {
				return err
			}
			defer resp.Body.Close()
			if body, err := io.ReadAll(resp.Body); err != nil || !strings.Contains(string(body), want) {
				return fmt.Errorf("want %q in %s (%w)", want, body, err)
			}
			return nil
		})
	}
	rollBack("Read-only")

	c.syncer.Stop(syscall.SIGTERM)
	cert := c.credentials(as(trust.Operator, "web"))
	tokens := filepath.Join(t.TempDir(), "tokens")
	writeFile(t, tokens, "operator on-call "+token+"\n")
	c.syncer.Argv = append(c.syncer.Argv, "--console-tokens", tokens, "--console-cert", cert.Cert, "--console-key", cert.Key)
	c.syncer.Start()
	rollBack(`"done":true`)
	c.shell.resound("history", "orders").exits(0, "on-call via web")
	if trail := readFile(t, filepath.Join(c.idcs[0].proxyState, "audit.log")); !strings.Contains(trail, `"who":"operator/web","on_behalf_of":"on-call"`) {
		t.Errorf("the audit log is\n%s", trail)
	}
	if strings.Contains(c.syncer.Log(), token) {
		t.Error("the log has the token")
	}
}
