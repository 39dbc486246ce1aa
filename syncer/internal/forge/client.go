// Package forge talks to GitHub, GitHub Enterprise Server and Gitea: it posts
// commit statuses and receives webhooks.
package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/google/go-github/v60/github"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/internal/httpca"
)

const (
	callTimeout  = 20 * time.Second
	maxRedirects = 5
	pageSize     = 100
)

var repoPattern = regexp.MustCompile(`^([\w-][\w.-]*)/(\.*[\w-][\w.-]*)$`)

// Config names a repository on a forge.
type Config struct {
	// URL is the root of the API, such as https://HOST/api/v3 for Enterprise
	// Server or https://HOST/api/v1 for Gitea. Empty means github.com.
	URL string
	// Repo is OWNER/NAME.
	Repo string
	// Token is asked before every call, so it may rotate.
	Token func(context.Context) (string, error)
	// CA is a PEM file to trust on top of the system's.
	CA string
}

// A Client is safe for concurrent use.
type Client struct {
	base        *url.URL
	owner, name string
	token       func(context.Context) (string, error)
	transport   http.RoundTripper
}

// New checks cfg. It uses no network.
func New(cfg Config) (*Client, error) {
	base, err := url.Parse(strings.TrimRight(cmp.Or(cfg.URL, "https://api.github.com"), "/") + "/")
	// The URL is not quoted: a wrong one may hold a token.
	if err != nil || base.Scheme != "https" && base.Scheme != "http" || base.Host == "" ||
		base.User != nil || base.RawQuery != "" || base.Fragment != "" {
		return nil, errors.New("the forge URL must look like https://HOST/api/v3 (GitHub Enterprise) or https://HOST/api/v1 (Gitea), without credentials")
	}
	repo := repoPattern.FindStringSubmatch(cfg.Repo)
	if repo == nil {
		return nil, errors.New("the forge repository must be given as OWNER/NAME")
	}
	if cfg.Token == nil {
		return nil, errors.New("the forge needs a token")
	}
	transport, err := httpca.Transport(cfg.CA)
	if err != nil {
		return nil, err
	}
	return &Client{base: base, owner: repo[1], name: repo[2], token: cfg.Token, transport: transport}, nil
}

func (c *Client) isGitea() bool { return strings.HasSuffix(c.base.Path, "/api/v1/") }

// call makes one request, and returns nil if it worked.
func (c *Client) call(ctx context.Context, do func(context.Context, *github.Client) (*github.Response, error)) *failure {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	token, err := c.token(ctx)
	if token = strings.TrimSpace(token); err == nil && token == "" {
		err = errors.New("it is empty")
	}
	if err != nil {
		return &failure{kind: badToken, text: "get the token: " + err.Error()}
	}
	// A new client each time: go-github keeps one token for good, and after
	// a limit refuses calls by a clock of its own.
	api := github.NewClient(&http.Client{Transport: c.transport, CheckRedirect: checkRedirect}).WithAuthToken(token)
	api.BaseURL, api.UserAgent = c.base, "resound"
	resp, err := do(ctx, api)
	if accepted := new(github.AcceptedError); err == nil || errors.As(err, &accepted) {
		return nil
	}
	f := classify(resp, err)
	f.text = fmt.Sprintf("%.400s", strings.ReplaceAll(err.Error(), token, "***"))
	return f
}

// checkRedirect follows a renamed repository, but takes the token to no other
// server, and lets no POST become a GET that would pass for success.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > maxRedirects || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

func (c *Client) createStatus(ctx context.Context, commit schema.Commit, l line) *failure {
	status := &github.RepoStatus{Context: &l.Context, State: github.String(string(l.State)), Description: &l.Description}
	if l.link != "" {
		status.TargetURL = &l.link
	}
	return c.call(ctx, func(ctx context.Context, api *github.Client) (*github.Response, error) {
		_, resp, err := api.Repositories.CreateStatus(ctx, c.owner, c.name, string(commit), status)
		return resp, err
	})
}

// contexts returns those that have a status on commit, in lower case.
func (c *Client) contexts(ctx context.Context, commit schema.Commit) (map[string]bool, *failure) {
	found := map[string]bool{}
	for page := 1; page != 0; {
		f := c.call(ctx, func(ctx context.Context, api *github.Client) (*github.Response, error) {
			combined, resp, err := api.Repositories.GetCombinedStatus(ctx, c.owner, c.name, string(commit), &github.ListOptions{Page: page, PerPage: pageSize})
			if page = 0; err != nil {
				return resp, err
			}
			for _, s := range combined.Statuses {
				found[strings.ToLower(s.GetContext())] = true
			}
			page = resp.NextPage
			return resp, nil
		})
		if f != nil {
			return nil, f
		}
	}
	return found, nil
}
