package forge

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/google/go-github/v60/github"

	"github.com/resound/resound/schema"
)

// A Pull is a pull request.
type Pull struct {
	Number int
	Head   schema.Commit
	// Merge is the commit that a merge, squash or rebase left the branch at.
	Merge schema.Commit
}

// A Patch is what a commit keeps when it is rebased.
type Patch struct{ Author, Subject string }

// OpenPulls lists those that ask to be merged into branch.
func (p *Poster) OpenPulls(ctx context.Context, branch string) ([]Pull, error) {
	return p.pulls(ctx, branch, github.PullRequestListOptions{State: "open"}, time.Time{})
}

// MergedPulls lists those that were merged into branch after since.
func (p *Poster) MergedPulls(ctx context.Context, branch string, since time.Time) ([]Pull, error) {
	query := github.PullRequestListOptions{State: "closed", Sort: "updated", Direction: "desc"}
	if p.client.isGitea() {
		query.Sort = "recentupdate"
	}
	return p.pulls(ctx, branch, query, since)
}

func (p *Poster) pulls(ctx context.Context, branch string, query github.PullRequestListOptions, since time.Time) (found []Pull, err error) {
	c := p.client
	err = p.list(ctx, func(ctx context.Context, api *github.Client, page github.ListOptions) (*github.Response, error) {
		query.ListOptions = page
		pulls, resp, err := api.PullRequests.List(ctx, c.owner, c.name, &query)
		for _, pr := range pulls {
			pull := Pull{Number: pr.GetNumber(), Head: schema.Commit(pr.GetHead().GetSHA())}
			if pr.MergedAt != nil { // before that, the commit is only a trial
				pull.Merge = schema.Commit(pr.GetMergeCommitSHA())
			}
			if pr.GetUpdatedAt().Before(since) {
				resp.NextPage = 0
			}
			wanted := since.IsZero() && pull.Head.Validate() == nil || pull.Merge.Validate() == nil && pr.GetMergedAt().After(since)
			if wanted && pr.GetBase().GetRef() == branch {
				found = append(found, pull)
			}
		}
		return resp, err
	})
	return found, err
}

// Patches lists the commits of a pull request, or none if the forge will not tell.
func (p *Poster) Patches(ctx context.Context, pull int) (patches []Patch, err error) {
	c := p.client
	err = p.list(ctx, func(ctx context.Context, api *github.Client, page github.ListOptions) (*github.Response, error) {
		commits, resp, err := api.PullRequests.ListCommits(ctx, c.owner, c.name, pull, &page)
		for _, commit := range commits {
			subject, _, _ := strings.Cut(strings.TrimSpace(commit.GetCommit().GetMessage()), "\n")
			patches = append(patches, Patch{commit.GetCommit().GetAuthor().GetName(), strings.TrimSpace(subject)})
		}
		return resp, err
	})
	if f := new(failure); errors.As(err, &f) && (f.kind == denied || f.kind == refused) {
		return nil, nil
	}
	return patches, err
}

// list reads on the caller's goroutine. Reads and posts wait out one another's
// rate limits, since calling on through one can get the token banned.
func (p *Poster) list(ctx context.Context, get func(context.Context, *github.Client, github.ListOptions) (*github.Response, error)) error {
	p.mu.Lock()
	resume := p.resume
	p.mu.Unlock()
	select {
	case <-time.After(time.Until(resume)):
	case <-ctx.Done():
		return ctx.Err()
	}
	f := p.client.pages(ctx, get)
	if f == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.heedLimit(f, 1)
	return f
}

// heedLimit lets nothing about a pull request hold up statuses, but a rate limit.
func (p *Poster) heedLimit(f *failure, failures int) {
	if all, _ := f.delays(failures); f.kind == limited {
		p.resume = latest(p.resume, time.Now().Add(all))
	}
}
