//go:build real

package e2e_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/giteatest"
	"github.com/resound/resound/internal/testkit/gittest"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/trust"
)

// realParts needs etcd and gitea on PATH.
var realParts = rig{forge: newGitea, etcd: newEtcd}

func TestRealMergeReachesTheRightHosts(t *testing.T)   { mergeReachesTheRightHosts(t, realParts) }
func TestRealFrozenHostIsNamed(t *testing.T)           { frozenHostIsNamed(t, realParts) }
func TestRealBrokenAppHoldsUpNoOther(t *testing.T)     { brokenAppHoldsUpNoOther(t, realParts) }
func TestRealOnlyHostsSeeASecret(t *testing.T)         { onlyHostsSeeASecret(t, realParts) }
func TestRealHostsRestartWithoutTheirIDC(t *testing.T) { hostsRestartWithoutTheirIDC(t, realParts) }
func TestRealEveryLinkNeedsACertificate(t *testing.T)  { everyLinkNeedsACertificate(t, realParts) }

func TestCorpusNginxLandsByteForByte(t *testing.T) {
	sourceLandsByteForByte(t, realParts, readFile(t, filepath.Join(os.Getenv("RESOUND_CORPUS"), "h5bp-nginx.conf")))
}

func newEtcd(c *cluster, d *idc) *proc.Process {
	name, client, peer := "etcd-"+d.name, c.url(d.etcdAddr), "http://"+testkit.FreeAddr(c.t)
	p := proc.New(c.t, name, "etcd", "--name", name, "--data-dir", d.etcdData,
		"--listen-client-urls", client, "--advertise-client-urls", client,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", name+"="+peer,
		"--heartbeat-interval", "20", "--election-timeout", "200")
	if f := c.credentials(as(trust.Etcd, name)); !f.Insecure {
		p.Argv = append(p.Argv, "--client-cert-auth", "--trusted-ca-file", f.CA, "--cert-file", f.Cert, "--key-file", f.Key)
	}
	return p
}

// gitea takes every change but the first as a pull request.
type gitea struct {
	t      testing.TB
	work   *gittest.Repo
	server *giteatest.Server
	repo   *giteatest.Repo
	merges int
}

func newGitea(t testing.TB, work *gittest.Repo) forge {
	server := giteatest.Start(t)
	return &gitea{t: t, work: work, server: server, repo: server.CreateRepo("config")}
}

// The poll outlasts any test, so only the signed webhook can bring a merge.
func (g *gitea) syncerFlags(addr string) []string {
	secret, dir := rand.Text(), g.t.TempDir()
	g.repo.AddWebhook("http://"+addr+"/webhook", secret, "json")
	return []string{
		"--repo", g.repo.CloneURL, "--poll", "1h", "--forge-url", g.server.URL, "--forge-repo", g.repo.Name,
		"--forge-token-file", writeFile(g.t, filepath.Join(dir, "token"), g.server.Token+"\n"),
		"--webhook-secret-file", writeFile(g.t, filepath.Join(dir, "secret"), secret+"\n"),
	}
}

func (g *gitea) merge(title string, change files) schema.Commit {
	g.t.Helper()
	commit := g.work.Commit(title, change)
	if g.merges++; g.merges == 1 {
		g.work.Git("push", "--quiet", g.repo.PushURL, "main")
		return commit
	}
	branch := fmt.Sprintf("change-%d", g.merges)
	g.work.Git("push", "--quiet", g.repo.PushURL, "main:"+branch)
	commit = g.repo.Merge(g.repo.OpenPull(branch, title))
	g.work.Git("pull", "--quiet", "--ff-only", g.repo.PushURL, "main")
	return commit
}

func (g *gitea) statuses(c schema.Commit) map[string]schema.Status { return g.repo.Statuses(c) }

func (g *gitea) folders() []string { return []string{g.server.Dir()} }
