//go:build real

package e2e_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/forgetest"
	"github.com/resound/resound/internal/testkit/gittest"
	"github.com/resound/resound/schema"
)

func TestRealOneCommentIsRightAtEachStep(t *testing.T) {
	c := newShop(t, realParts)
	g := c.forge.(*gitea)
	push := func(start string, change files) schema.Commit {
		head := branchOff(c.work, start, change)
		c.work.Git("push", "--quiet", g.repo.PushURL, string(head)+":refs/heads/proposal")
		return head
	}
	first := push("main", files{ordersHCL: plainApp("orders 2")})
	pull := g.repo.OpenPull("proposal", "Change orders")
	comments := func() []string { return g.repo.Comments(pull) }
	awaitComment(t, comments, "Changes 1 app in 2 targets, on 4 hosts", "-orders 1\n+orders 2", first.Short())
	c.awaitStatus(first, prCheck, schema.Success, "Changes 1 app")

	second := push(string(first), files{billingHCL: plainApp("billing 2")})
	awaitComment(t, comments, "Changes 2 apps in 2 targets, on 6 hosts", "+orders 2", "+billing 2", second.Short())
	c.awaitStatus(second, prCheck, schema.Success, "Changes 2 apps")

	base := c.ship(files{gatewayHCL: plainApp("gateway 2")})
	if body := awaitComment(t, comments, base.Short(), second.Short()); strings.Contains(body, "gateway") {
		t.Errorf("the comment shows the base's change:\n%s", body)
	}

	c.syncer.Stop(syscall.SIGTERM)
	merged := g.repo.MergeBy("rebase", pull)
	c.syncer.Start()
	awaitComment(t, comments, "### Rolled out", merged.Short(), "orders: 4/4 hosts written", "billing: 2/2 hosts written", "+orders 2", "+billing 2")
}

// hookedForge is the fake GitHub with a poll that outlasts any test.
type hookedForge struct {
	localForge
	addr string
}

const hookSecret = "webhook secret"

func (f *hookedForge) syncerFlags(addr string) []string {
	f.addr = addr
	return append(f.localForge.syncerFlags(addr), "--poll", "1h", "--webhook-secret-file", writeFile(f.t, filepath.Join(f.t.TempDir(), "secret"), hookSecret))
}

func (f *hookedForge) deliver(event, body, kind, secret string) int {
	req, err := http.NewRequestWithContext(f.t.Context(), http.MethodPost, "http://"+f.addr+"/webhook", strings.NewReader(body))
	testkit.Must(f.t, err)
	req.Header.Set("Content-Type", kind)
	req.Header.Set("X-GitHub-Event", event)
	if mac := hmac.New(sha256.New, []byte(secret)); secret != "" {
		mac.Write([]byte(body))
		req.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	}
	resp, err := http.DefaultClient.Do(req)
	testkit.Must(f.t, err)
	defer resp.Body.Close()
	return resp.StatusCode
}

// npmInstall returns a new folder whose node_modules has the package.
func npmInstall(t *testing.T, spec string) string {
	dir := t.TempDir()
	out, err := exec.CommandContext(t.Context(), "npm", "install", "--prefix", dir, "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund",
		spec).CombinedOutput()
	if err != nil {
		t.Fatalf("this test needs npm: %v\n%s", err, out)
	}
	return dir
}

func exampleWebhooks(t *testing.T) map[string][]json.RawMessage {
	dir := npmInstall(t, "@octokit/webhooks-examples@7.6.1")
	var events []struct {
		Name     string
		Examples []json.RawMessage
	}
	testkit.Must(t, json.Unmarshal([]byte(readFile(t, filepath.Join(dir, "node_modules/@octokit/webhooks-examples/api.github.com/index.json"))), &events))
	examples := map[string][]json.RawMessage{}
	for _, e := range events {
		examples[e.Name] = e.Examples
	}
	return examples
}

func TestRealGitHubPayloadsDriveTheBot(t *testing.T) {
	examples, hooks := exampleWebhooks(t), new(hookedForge)
	c := newShop(t, rig{forge: func(t testing.TB, work *gittest.Repo) forge {
		hooks.localForge = newLocalForge(t, work).(localForge)
		return hooks
	}})
	github, order := hooks.github, rand.New(rand.NewPCG(1, 2))
	// Each example comes twice, in both encodings, in no sensible order.
	deliver := func(event string) {
		all := slices.Clone(examples[event])
		if len(all) == 0 {
			t.Fatalf("no example of %s", event)
		}
		order.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		for _, payload := range all {
			codes := []int{
				hooks.deliver(event, string(payload), "application/json", hookSecret),
				hooks.deliver(event, "payload="+url.QueryEscape(string(payload)), "application/x-www-form-urlencoded", hookSecret),
				hooks.deliver(event, string(payload), "application/json", ""),
			}
			if !slices.Equal(codes, []int{http.StatusNoContent, http.StatusNoContent, http.StatusUnauthorized}) {
				t.Fatalf("%s is answered with %v", event, codes)
			}
		}
	}
	deliver("ping")
	c.shell.seal("dsn", "orders", "first password")
	base := c.work.Commit("Use a secret", files{ordersHCL: plainApp(`${secret("dsn")}`)})
	deliver("push")
	c.awaitStatus(base, whole, schema.Success)

	c.shell.seal("dsn", "orders", "second password")
	secret := propose(c.work, github, 1, nil)
	docs := propose(c.work, github, 2, files{"README.md": "hello"})
	propose(c.work, github, 3, files{
		billingHCL: `file "a" { source = "a" }`, "apps/billing/a": strings.Repeat("上海 ``` @someone 的配置\n", 8000),
	})
	broken := propose(c.work, github, 4, files{billingHCL: fmt.Sprintf("targets = [%q]", strings.Repeat("🚀x", 200))})
	deliver("pull_request")
	body := awaitComment(t, commentsOf(github, 1), "`orders` in `prod/bj`, `prod/sh`: secret `dsn` has a new value")
	if strings.Contains(body, "```") || strings.Contains(body, "password") {
		t.Errorf("the comment says more than the name:\n%s", body)
	}
	c.awaitStatus(docs, prCheck, schema.Success, "No config changes")
	awaitComment(t, commentsOf(github, 3), "````diff\n+上海 ``` @someone", "more lines\n````", "see the whole diff")
	c.awaitStatus(broken, prCheck, schema.Failure, billingHCL+":1:")

	base = c.work.Commit("Move on", files{gatewayHCL: plainApp("gateway 2")})
	deliver("push")
	if body := awaitComment(t, commentsOf(github, 1), base.Short()); strings.Contains(body, "gateway") {
		t.Errorf("the comment shows the base's change:\n%s", body)
	}
	c.awaitStatus(base, whole, schema.Success)

	c.work.Git("checkout", "--quiet", "-b", "gh-readonly-queue/main/pr-1-"+string(base))
	c.work.Git("merge", "--quiet", "--no-ff", "--message", "Merge", string(secret))
	queued := schema.Commit(c.work.Git("rev-parse", "HEAD"))
	deliver("merge_group")
	c.awaitStatus(queued, prCheck, schema.Success, "Changes 1 app")

	github.Fail(3, forgetest.Fault{Code: http.StatusBadGateway, Only: "POST"})
	github.SetPull(forgetest.Pull{Number: 1, Head: secret, Merge: queued})
	c.work.Git("update-ref", "refs/heads/main", string(queued))
	deliver("push")
	deliver("pull_request")
	c.awaitStatus(queued, whole, schema.Success)
	awaitComment(t, commentsOf(github, 1), "### Rolled out", "has a new value")
	if github.Rejected() > 0 {
		t.Errorf("the forge rejected %d posts", github.Rejected())
	}
}

func TestRealOddPullRequestsGetTheirChecks(t *testing.T) {
	c := newShop(t, realParts)
	g := c.forge.(*gitea)
	open := func(branch string, change files) (schema.Commit, func() []string, int) {
		head := branchOff(c.work, "main", change)
		c.work.Git("push", "--quiet", g.repo.PushURL, string(head)+":refs/heads/"+branch)
		pull := g.repo.OpenPull(branch, branch)
		return head, func() []string { return g.repo.Comments(pull) }, pull
	}
	docs, docsComments, _ := open("docs", files{"README.md": "mine"})
	clash, clashComments, _ := open("clash", files{ordersHCL: plainApp("mine")})
	nested, nestedComments, _ := open("nested", files{gatewayHCL: "targets = " + strings.Repeat("[", 500_000)})
	emoji, _, _ := open("emoji", files{gatewayHCL: fmt.Sprintf("targets = [%q]", strings.Repeat("🚀x", 200))})
	_, hugeComments, huge := open("huge", files{
		billingHCL: `file "a" { source = "a" }`, "apps/billing/a": strings.Repeat("上海 ``` @tester 的配置\n", 8000),
	})
	c.ship(files{ordersHCL: plainApp("theirs"), "README.md": "theirs"})

	c.awaitStatus(clash, prCheck, schema.Failure, "Conflicts with the base in "+ordersHCL)
	awaitComment(t, clashComments, "### Conflicts with the base")
	c.awaitStatus(nested, prCheck, schema.Failure, gatewayHCL+":1:")
	awaitComment(t, nestedComments, "### Does not render")
	c.awaitStatus(emoji, prCheck, schema.Failure, gatewayHCL+":1:")
	c.awaitStatus(docs, prCheck, schema.Success, "No config changes")
	awaitComment(t, hugeComments, "````diff\n+上海 ``` @tester", "`app.conf` is removed", "see the whole diff")

	merged := g.repo.MergeBy("squash", huge)
	if body := awaitComment(t, hugeComments, "### Rolled out", merged.Short(), "see the whole diff"); len(body) > 65536 {
		t.Errorf("the comment has %d bytes", len(body))
	}
	if comments := docsComments(); len(comments) > 0 {
		t.Errorf("a change to no config got %q", comments)
	}
}
