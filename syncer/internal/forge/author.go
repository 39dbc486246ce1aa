package forge

import (
	"cmp"
	"context"
	"net/http"

	"github.com/google/go-github/v60/github"
)

// workflowLogin is the account of every workflow's token.
const workflowLogin = "github-actions[bot]"

// login returns the name of the account that comments. If the forge will not
// tell, it is taken for a workflow's until a comment of ours says otherwise.
func (c *Client) login(ctx context.Context) (login string, f *failure) {
	if c.app != nil {
		return c.app.login(ctx)
	}
	f = c.call(ctx, func(ctx context.Context, api *github.Client) (*github.Response, error) {
		user, resp, err := api.Users.Get(ctx, "")
		login = user.GetLogin()
		return resp, err
	})
	if f != nil && f.kind == denied && !c.isGitea() {
		login, f = c.viewer(ctx)
	}
	if f != nil && f.kind != denied && f.kind != refused {
		return "", f
	}
	return cmp.Or(login, workflowLogin), nil
}

// viewer asks GraphQL, the only API that tells an installation's token its name.
func (c *Client) viewer(ctx context.Context) (string, *failure) {
	var answer struct {
		Data struct{ Viewer struct{ Login string } }
	}
	f := c.call(ctx, func(ctx context.Context, api *github.Client) (*github.Response, error) {
		// That is /api/graphql beside /api/v3, and /graphql where the API has its own host.
		req, err := api.NewRequest(http.MethodPost, "../graphql", map[string]string{"query": "{ viewer { login } }"})
		if err != nil {
			return nil, err
		}
		return api.Do(ctx, req, &answer)
	})
	return answer.Data.Viewer.Login, f
}
