package e2e_test

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/forgetest"
	"github.com/resound/resound/internal/testkit/gittest"
	"github.com/resound/resound/schema"
)

const prCheck = "resound/check"

var updateREADME = flag.Bool("update-readme", false, "write the review into README.md instead of comparing it")

// branchOff commits the work tree and change on top of start, and returns to main.
func branchOff(work *gittest.Repo, start string, change files) schema.Commit {
	work.Git("checkout", "--quiet", "--detach", start)
	defer work.Git("checkout", "--quiet", "main")
	return work.Commit("Propose "+work.Git("rev-parse", "--short", "HEAD"), change)
}

func propose(work *gittest.Repo, github *forgetest.Forge, pull int, change files) schema.Commit {
	head := branchOff(work, "main", change)
	work.Git("update-ref", fmt.Sprintf("refs/pull/%d/head", pull), string(head))
	github.SetPull(forgetest.Pull{Number: pull, Head: head})
	return head
}

func commentsOf(github *forgetest.Forge, pull int) func() []string {
	return func() (bodies []string) {
		for _, c := range github.Comments(pull) {
			bodies = append(bodies, c.Body)
		}
		return bodies
	}
}

// awaitComment waits until there is one comment, which has each text.
func awaitComment(t testing.TB, comments func() []string, texts ...string) (body string) {
	t.Helper()
	testkit.Eventually(t, func() error {
		all := comments()
		if len(all) != 1 || !containsAll(all[0], texts) {
			return fmt.Errorf("want one comment with %q, got %.3000q", texts, all)
		}
		body = all[0]
		return nil
	})
	return body
}

func TestSyncerReviewsAndReportsTheRollout(t *testing.T) {
	t.Parallel()
	c := newShop(t, local)
	github := c.forge.(localForge).github
	long := strings.Repeat("a line of config\n", 10_000) + "the last line\n"
	head := propose(c.work, github, 1, files{ordersHCL: plainApp("orders 2") + `file "long" { source = "long" }`, "apps/orders/long": long})
	body := awaitComment(t, commentsOf(github, 1), "Changes 1 app in 2 targets, on 4 hosts", "+orders 2")
	c.awaitStatus(head, prCheck, schema.Success, "Changes 1 app")

	link := regexp.MustCompile(`\[see the whole diff\]\((.*)\)`).FindStringSubmatch(body)
	if link == nil {
		t.Fatalf("no link in:\n%s", body)
	}
	resp, err := http.Get(link[1])
	testkit.Must(t, err)
	defer resp.Body.Close()
	if page, err := io.ReadAll(resp.Body); err != nil || !strings.Contains(string(page), "+the last line") {
		t.Errorf("the whole diff is %.200q, %v", page, err)
	}

	github.SetPull(forgetest.Pull{Number: 1, Head: head, Merge: head})
	c.work.Git("merge", "--quiet", "--ff-only", string(head))
	awaitComment(t, commentsOf(github, 1), "### Rolled out", "4/4 hosts written", "+orders 2")

	c.shell.resound("rollback", "orders", "--target", "prod/bj", "--reason", "too slow").exits(0)
	propose(c.work, github, 2, files{ordersHCL: plainApp("orders 3")})
	awaitComment(t, commentsOf(github, 2), "`orders` in `prod/bj`: pinned by", "`too slow`", "will not ship")
}

// serveGitHub serves the API and, to its tokens alone, the repository, on one host.
func serveGitHub(t *testing.T, work *gittest.Repo) (*forgetest.Forge, string) {
	git, err := exec.LookPath("git")
	testkit.Must(t, err)
	github, mux := forgetest.InMemory(), http.NewServeMux()
	backend := http.StripPrefix("/"+github.Repo+".git", &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + work.Dir, "GIT_HTTP_EXPORT_ALL=1", "GIT_CONFIG_NOSYSTEM=1"},
	})
	mux.Handle("/api/v3/", http.StripPrefix("/api/v3", github))
	mux.Handle("/api/graphql", http.StripPrefix("/api", github))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if user, token, _ := r.BasicAuth(); user != "x-access-token" || !github.Accepts(token) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	github.URL = server.URL + "/api/v3"
	return github, server.URL
}

func smallRepository(t *testing.T) *gittest.Repo {
	work := gittest.New(t)
	work.Commit("Start", files{"resound.hcl": "env \"prod\" {\n  idc \"bj\" { proxies = [\"bj.invalid:1\"] }\n}\n", ordersHCL: plainApp("1")})
	return work
}

func TestTheActionReviewsWhatItsEventNames(t *testing.T) {
	t.Parallel()
	work := smallRepository(t)
	github, server := serveGitHub(t, work)
	github.Bot = "reviewer[bot]"
	action := func(event string, env ...string) string {
		cmd := exec.CommandContext(t.Context(), "bash", "../.github/actions/review/review.sh", proc.Program(t, "resound"))
		cmd.Env = append(append(proc.Env(), env...), "TOKEN="+github.Token, "RESOUND_BRANCH=main", "RESOUND_DIR=.", "GITHUB_EVENT_NAME="+event,
			"GITHUB_SERVER_URL="+server, "GITHUB_API_URL="+github.URL, "GITHUB_REPOSITORY="+github.Repo, "GITHUB_RUN_ID=5")
		out, err := cmd.CombinedOutput()
		if err != nil || !strings.HasPrefix(string(out), "::stop-commands::") || strings.Contains(string(out), github.Token) {
			t.Fatalf("%v:\n%s", err, out)
		}
		return string(out)
	}
	good, bad := propose(work, github, 1, files{ordersHCL: plainApp("2")}), propose(work, github, 2, files{ordersHCL: "nonsense"})
	queued := branchOff(work, "main", files{ordersHCL: plainApp("3")})
	work.Git("update-ref", "refs/heads/gh-readonly-queue/main/pr-3-abc", string(queued))
	want := func(states ...schema.State) {
		t.Helper()
		for i, head := range []schema.Commit{good, queued, bad} {
			if got := github.Statuses(head)[prCheck]; got.State != states[i] {
				t.Fatalf("check %d is %+v, want %q", i, got, states[i])
			}
		}
	}

	if log := action("pull_request_target", "RESOUND_PULL=1"); !strings.Contains(log, "\n+2") {
		t.Errorf("the log lacks the diff:\n%s", log)
	}
	want(schema.Success, "", "")
	action("merge_group", "RESOUND_PULL=")
	want(schema.Success, schema.Success, "")
	base := work.Commit("Move on", files{"README.md": "hello"})
	action("push", "RESOUND_PULL=")
	want(schema.Success, schema.Success, schema.Failure)
	awaitComment(t, commentsOf(github, 1), "+2", base.Short())

	github.Fail(1, forgetest.Fault{Code: http.StatusForbidden, Only: "POST /repos"})
	propose(work, github, 4, files{ordersHCL: plainApp("4")})
	shell{t: t}.resound("review", "--repo", work.Dir, "--forge-url", github.URL, "--forge-repo", github.Repo, "--pull", "4",
		"--forge-token-file", writeFile(t, filepath.Join(t.TempDir(), "token"), github.Token)).exits(1, "may write statuses and pull requests")
}

func TestAGitHubAppFetchesAndComments(t *testing.T) {
	t.Parallel()
	work := smallRepository(t)
	github, server := serveGitHub(t, work)
	id, key := github.InstallApp(t)
	propose(work, github, 1, files{ordersHCL: plainApp("2")})
	review := func(key string) result {
		return shell{t: t}.resound("review", "--repo", server+"/"+github.Repo+".git", "--forge-url", github.URL, "--forge-repo", github.Repo,
			"--forge-app-id", fmt.Sprint(id), "--forge-app-key-file", writeFile(t, filepath.Join(t.TempDir(), "key"), key))
	}
	review("hunter2").exits(1, "not an RSA private key")
	review("\ufeff" + strings.ReplaceAll(string(key), "\n", "\r\n")).exits(0)
	awaitComment(t, commentsOf(github, 1), "+2")
}

func TestREADMEShowsARealComment(t *testing.T) {
	t.Parallel()
	work, github := gittest.New(t), forgetest.New(t)
	testkit.Must(t, os.CopyFS(work.Dir, os.DirFS("../examples/config")))
	edit := func(file, old, next string) {
		path := filepath.Join(work.Dir, file)
		if text := readFile(t, path); !strings.Contains(text, old) {
			t.Fatalf("%s no longer has %q", file, old)
		}
		writeFile(t, path, strings.ReplaceAll(readFile(t, path), old, next))
	}
	sh := shell{t: t, dir: work.Dir, stdin: "a password"}
	_, recipient := sh.keygen()
	edit("resound.hcl", "age1-replace-me", recipient)
	for line := range strings.Lines(readFile(t, filepath.Join(work.Dir, "secrets.txt"))) {
		for _, env := range []string{"staging", "prod"} {
			sh.resound("secret", "set", strings.Fields(line)[0], "--env", env, "--allow", strings.Fields(line)[1]).exits(0)
		}
	}
	base := work.Commit("Start", nil)

	edit("bases/spring/app.hcl", "heap_mb = 2048", "heap_mb = 3072")
	sh.stdin = "another password"
	sh.resound("secret", "set", "gateway.tls_key", "--env", "prod").exits(0)
	head := propose(work, github, 1, nil)
	sh.resound("review", "--repo", work.Dir, "--forge-url", github.URL, "--forge-repo", github.Repo,
		"--forge-token-file", writeFile(t, filepath.Join(t.TempDir(), "token"), github.Token)).exits(0)

	// The hashes differ from run to run, as the key does.
	comment := strings.NewReplacer("<!-- resound -->\n", "", base.Short(), "4f1c9ab", head.Short(), "d07e512").Replace(awaitComment(t, commentsOf(github, 1)))
	quoted := ""
	for line := range strings.Lines(comment) {
		quoted += strings.TrimSpace("> "+line) + "\n"
	}
	readme := readFile(t, "../README.md")
	at := regexp.MustCompile(`(?s)<!-- review: [^\n]*\n(.*)<!-- end of review -->`).FindStringSubmatchIndex(readme)
	switch want := "\n" + quoted + "\n"; {
	case at == nil:
		t.Fatal("README.md has no place for the review")
	case *updateREADME:
		writeFile(t, "../README.md", readme[:at[2]]+want+readme[at[3]:])
	case readme[at[2]:at[3]] != want:
		t.Errorf("run this test with -update-readme, as the comment is now:\n%s", comment)
	}
}
