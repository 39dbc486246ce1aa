package e2e_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/crypto/ssh"
	"golang.org/x/term"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
)

// keysOfEachKind returns the paths of private keys, and their recipient blocks.
func keysOfEachKind(s shell) (identities map[string]string, blocks string) {
	public, private, err := ed25519.GenerateKey(nil)
	testkit.Must(s.t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	testkit.Must(s.t, err)
	line, err := ssh.NewPublicKey(public)
	testkit.Must(s.t, err)
	dir := s.t.TempDir()
	identities = map[string]string{"ssh": writeFile(s.t, filepath.Join(dir, "ssh"), string(pem.EncodeToMemory(block)))}
	blocks = fmt.Sprintf("recipient \"ssh\" { key = \"%s root@host\" }\n", strings.TrimSpace(string(ssh.MarshalAuthorizedKey(line))))
	for name, quantum := range map[string]bool{"classic": false, "quantum": true} {
		identities[name] = filepath.Join(dir, name)
		r := s.resound("secret", "keygen", "--out", identities[name], fmt.Sprint("--post-quantum=", quantum)).exits(0)
		blocks += fmt.Sprintf("recipient %q { key = %q }\n", name, strings.Fields(r.stderr)[2])
	}
	return identities, blocks
}

func TestHostsOpenSecretsWithEveryKindOfKey(t *testing.T) {
	t.Parallel()
	c := newCluster(t, local)
	keys, blocks := keysOfEachKind(c.shell)
	bj, sh := c.idcs[0], c.idcs[1]
	writeFile(t, filepath.Join(c.work.Dir, "resound.hcl"), blocks+fmt.Sprintf(`env "prod" {
  app "billing" { recipients = ["quantum"] }
  idc "bj" {
    recipients = ["classic"]
    proxies    = [%q]
  }
  idc "sh" {
    recipients = ["ssh"]
    proxies    = [%q]
  }
}`, bj.proxyAddr, sh.proxyAddr))
	c.addHost(bj, "bj-1", "orders", "billing").holding(keys["classic"], keys["quantum"]).Start()
	c.addHost(sh, "sh-1", "orders", "billing").holding(keys["ssh"], keys["quantum"]).Start()
	const binary = "\x00\xff\r\n"
	c.shell.seal("db", "orders", binary)
	c.shell.seal("card", "billing", "4242")
	start := c.forge.merge("Start", files{ordersHCL: plainApp(`${secret("db")}`), billingHCL: plainApp(`${secret("card")}`)})
	c.startSyncer()
	c.awaitStatus(start, whole, schema.Success)
	c.requireFile("orders", appFile, binary)
	c.requireFile("billing", appFile, "4242")
	c.shell.resound("secret", "get", "card", "--env", "prod", "--identity", keys["classic"], "--identity", keys["ssh"]).exits(1, "none of the --identity keys")

	// An app outside allow gets nothing from the syncer.
	greedy := c.forge.merge("Take", files{ordersHCL: plainApp(`${secret("card")}`)})
	c.shell.resound("check").exits(1, `app "orders" is not allowed the secret "card"`)
	c.awaitStatus(greedy, whole, schema.Failure, "not allowed")

	// A copy under another name passes check, which has no key, but no host.
	stolen := regexp.MustCompile(`(?s)version.*?\n|ciphertext.*`)
	card, db := readFile(t, filepath.Join(c.work.Dir, "secrets/prod/card.hcl")), readFile(t, filepath.Join(c.work.Dir, "secrets/prod/db.hcl"))
	forged := stolen.ReplaceAllString(db, "") + strings.Join(stolen.FindAllString(card, -1), "")
	copied := c.forge.merge("Copy", files{ordersHCL: plainApp(`${secret("db")}`), "secrets/prod/db.hcl": forged})
	for _, context := range []string{inBJ, inSH} {
		c.awaitStatus(copied, context, schema.Failure, "open failed")
	}
	c.hosts[0].AwaitLog("was not sealed for prod under this name")
	c.requireFile("orders", appFile, binary)
}

func TestSetDoesNotShowWhatIsTyped(t *testing.T) {
	t.Parallel()
	s := shell{t: t, dir: t.TempDir()}
	identity, recipient := s.keygen()
	writeFile(t, filepath.Join(s.dir, "resound.hcl"), fmt.Sprintf("recipient \"ops\" { key = %q }\nenv \"prod\" {\nrecipients = [\"ops\"]\nidc \"bj\" {}\n}", recipient))
	for _, typed := range []string{"hunter2\n", "hunter3\x03"} {
		keyboard, terminal, err := pty.Open()
		testkit.Must(t, err)
		defer keyboard.Close()
		modes := func() *term.State {
			state, err := term.GetState(int(terminal.Fd()))
			testkit.Must(t, err)
			return state
		}
		usual := modes()
		cmd := s.command("secret", "set", "db", "--env", "prod", "--allow", "orders")
		cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = terminal, terminal, terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
		testkit.Must(t, cmd.Start())
		testkit.Eventually(t, func() error {
			if reflect.DeepEqual(modes(), usual) {
				return errors.New("the terminal still echoes")
			}
			return nil
		})
		_, err = keyboard.WriteString(typed)
		testkit.Must(t, err)
		if err := cmd.Wait(); (err == nil) != strings.HasSuffix(typed, "\n") || !reflect.DeepEqual(modes(), usual) {
			t.Errorf("after %q it ended with %v, and the terminal is %v", typed, err, modes())
		}
		testkit.Must(t, terminal.Close())
		screen, _ := io.ReadAll(keyboard) // a closed terminal reads as an error
		if !strings.Contains(string(screen), "not shown") || strings.Contains(string(screen), "hunter") {
			t.Errorf("the screen shows %q", screen)
		}
		if r := s.resound("secret", "get", "db", "--env", "prod", "--identity", identity); r.stdout != "hunter2" {
			t.Error(r)
		}
	}
}
