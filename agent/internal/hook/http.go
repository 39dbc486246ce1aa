package hook

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"syscall"
	"time"

	"github.com/resound/resound/schema"
)

const probeTimeout = 5 * time.Second

// A redirect or an HTTP proxy would lead away from the address that was allowed.
// A kept connection could be to the process that a reload has replaced.
func (r *Runner) client() *http.Client {
	return &http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true, DialContext: r.dial},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func (r *Runner) dial(ctx context.Context, network, address string) (net.Conn, error) {
	return (&net.Dialer{Control: r.permitsDial}).DialContext(ctx, network, address)
}

// request returns the start of a 2xx answer. Its errors name the attribute, since
// the address may hold a password.
func (r *Runner) request(ctx context.Context, method, attribute, address string) ([]byte, error) {
	if err := r.permitsURL(attribute, address); err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, fmt.Errorf("%s is not an HTTP address", attribute)
	}
	if method == http.MethodPost {
		req.Header.Set("Content-Type", "application/json") // Spring's actuator refuses others
	}
	resp, err := r.client().Do(req)
	if err != nil {
		return nil, unanswered(attribute, errors.Unwrap(err))
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, keptOutput))
	switch {
	case resp.StatusCode/100 != 2:
		return nil, &Failure{Summary: fmt.Sprintf("%s answered %d", attribute, resp.StatusCode), Output: body}
	case err != nil:
		return nil, unanswered(attribute, err)
	}
	return body, nil
}

func unanswered(attribute string, err error) error {
	if errors.Is(err, syscall.ECONNREFUSED) {
		return fmt.Errorf("the server of %s is %w", attribute, ErrNotRunning)
	}
	return &Failure{Summary: attribute + " gave no answer", Output: []byte(cause(err).Error())}
}

func (r *Runner) post(ctx context.Context, c Call) error {
	if c.WasDown && Stops(&c.Reload) {
		return r.knock(ctx, c.URL)
	}
	_, err := r.request(ctx, http.MethodPost, "url", c.URL)
	return err
}

// knock finds out whether a server is up without asking it to shut down.
func (r *Runner) knock(ctx context.Context, address string) error {
	u, err := url.Parse(address)
	if err != nil {
		return errors.New("url is not an HTTP address")
	}
	if err := r.permitsURL("url", address); err != nil {
		return err
	}
	conn, err := r.dial(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), u.Scheme)))
	if err != nil {
		return unanswered("url", err)
	}
	return conn.Close()
}

// Probe asks the URLs of c, once. It fails if either does, and otherwise says
// whether the answer of version_url holds one of versions.
func (r *Runner) Probe(ctx context.Context, c schema.Confirm, versions ...schema.Version) (found bool, err error) {
	err = within(ctx, probeTimeout, func(ctx context.Context) error {
		if c.HealthURL != "" {
			if _, err := r.request(ctx, http.MethodGet, "health_url", c.HealthURL); err != nil {
				return err
			}
		}
		if c.VersionURL == "" {
			return nil
		}
		body, err := r.request(ctx, http.MethodGet, "version_url", c.VersionURL)
		found = slices.ContainsFunc(versions, func(v schema.Version) bool { return v != "" && bytes.Contains(body, []byte(v)) })
		return err
	})
	return found, err
}
