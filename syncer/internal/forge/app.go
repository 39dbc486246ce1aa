package forge

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/bradleyfalzon/ghinstallation/v2"
)

// An App is a GitHub App that is installed on the repository.
type App struct {
	ID int64
	// Key is its private key, in PEM.
	Key []byte
}

// An appLogin trades the App's key for tokens, each good for an hour.
type appLogin struct {
	client *Client

	mu           sync.Mutex // ghinstallation writes to signer as it renews a token
	signer       *ghinstallation.AppsTransport
	installation *ghinstallation.Transport
}

func newAppLogin(c *Client, app App) (*appLogin, error) {
	signer, err := ghinstallation.NewAppsTransport(c.transport, app.ID, app.Key)
	if err != nil {
		// Not wrapped: the parser may quote the key.
		return nil, errors.New("the GitHub App's key is not an RSA private key in PEM; use the file that GitHub generates")
	}
	signer.BaseURL = c.base.String()
	return &appLogin{client: c, signer: signer}, nil
}

func (a *appLogin) token(ctx context.Context) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if c := a.client; a.installation == nil {
		found, _, err := c.api(a.signer).Apps.FindRepositoryInstallation(ctx, c.owner, c.name)
		if err != nil {
			return "", fmt.Errorf("find the App's installation on %s/%s: %w", c.owner, c.name, err)
		}
		a.installation = ghinstallation.NewFromAppsTransport(a.signer, found.GetID())
	}
	token, err := a.installation.Token(ctx)
	if err != nil {
		a.installation = nil // installing the App again changes the ID
	}
	if refusal := new(ghinstallation.HTTPError); errors.As(err, &refusal) && refusal.Response != nil {
		_ = refusal.Response.Body.Close() // left open for the caller
	}
	return token, err
}

// login returns the name under which the App comments.
func (a *appLogin) login(ctx context.Context) (string, *failure) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	app, resp, err := a.client.api(a.signer).Apps.Get(ctx, "")
	if err != nil {
		f := classify(resp, err)
		f.text = fmt.Sprintf("%.400s", err)
		return "", f
	}
	return app.GetSlug() + "[bot]", nil
}
