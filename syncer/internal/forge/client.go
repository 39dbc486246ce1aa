// Package forge talks to GitHub, GitHub Enterprise Server and Gitea: it posts
// commit statuses and comments, lists pull requests and receives webhooks.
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
	// App, if its ID is set, logs in instead of Token.
	App App
	// Transport, if set, carries the calls instead of the network.
	Transport http.RoundTripper
	// CA is a PEM file to trust on top of the system's.
	CA string
}

// A Client is safe for concurrent use.
type Client struct {
	base        *url.URL
	owner, name string
	token       func(context.Context) (string, error)
	transport   http.RoundTripper
	app         *appLogin // nil with a plain token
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
	if cfg.Token == nil && cfg.App.ID == 0 {
		return nil, errors.New("the forge needs a token")
	}
	transport, err := httpca.Transport(cfg.CA)
	if err != nil {
		return nil, err
	}
	c := &Client{base: base, owner: repo[1], name: repo[2], token: cfg.Token, transport: cmp.Or[http.RoundTripper](cfg.Transport, transport)}
	if cfg.App.ID != 0 {
		if c.app, err = newAppLogin(c, cfg.App); err != nil {
			return nil, err
		}
		c.token = c.app.token
	}
	return c, nil
}

// Token returns the token of the moment, which git over HTTPS takes too.
func (c *Client) Token(ctx context.Context) (string, error) { return c.token(ctx) }

func (c *Client) api(transport http.RoundTripper) *github.Client {
	api := github.NewClient(&http.Client{Transport: transport, CheckRedirect: checkRedirect})
	api.BaseURL, api.UserAgent = c.base, "resound"
	return api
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
	resp, err := do(ctx, c.api(c.transport).WithAuthToken(token))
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

// contexts returns the descriptions of commit's statuses, by context in lower case.
func (c *Client) contexts(ctx context.Context, commit schema.Commit) (map[string]string, *failure) {
	found := map[string]string{}
	f := c.pages(ctx, func(ctx context.Context, api *github.Client, page github.ListOptions) (*github.Response, error) {
		combined, resp, err := api.Repositories.GetCombinedStatus(ctx, c.owner, c.name, string(commit), &page)
		if err == nil {
			for _, s := range combined.Statuses {
				found[strings.ToLower(s.GetContext())] = s.GetDescription()
			}
		}
		return resp, err
	})
	if f != nil {
		return nil, f
	}
	return found, nil
}

// pages calls get for each page of a list. It can stop early by clearing NextPage.
func (c *Client) pages(ctx context.Context, get func(context.Context, *github.Client, github.ListOptions) (*github.Response, error)) (f *failure) {
	for page := 1; page != 0 && f == nil; {
		f = c.call(ctx, func(ctx context.Context, api *github.Client) (*github.Response, error) {
			resp, err := get(ctx, api, github.ListOptions{Page: page, PerPage: pageSize})
			if page = 0; err == nil {
				page = resp.NextPage
			}
			return resp, err
		})
	}
	return f
}
