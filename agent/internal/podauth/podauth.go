// Package podauth makes the two calls that a node agent needs of Kubernetes, over
// plain HTTPS, so that no host's agent has to carry client-go.
package podauth

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/resound/resound/schema"
)

const callTimeout = 4 * time.Second

// A Client serves one node. It is safe for concurrent use.
type Client struct {
	URL, Node, Audience string
	// TokenFile is read for each call, since the kubelet rotates it.
	TokenFile string

	http http.Client
}

// Trust must be called first, with the cluster's CA.
func (c *Client) Trust(caFile string) error {
	text, err := os.ReadFile(caFile)
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return fmt.Errorf("%s holds no PEM certificate", caFile)
	}
	c.http = http.Client{Timeout: callTimeout, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, IdleConnTimeout: time.Minute}}
	return nil
}

// A Pod is what a token proves.
type Pod struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid"`
	Account   string `json:"account"`
}

// ErrRejected is the API server's word on a token. Any other error is an outage.
var ErrRejected = errors.New("the token was not accepted")

type tokenReview struct {
	Spec struct {
		Token     string   `json:"token"`
		Audiences []string `json:"audiences"`
	} `json:"spec"`
	Status struct {
		Authenticated bool
		Audiences     []string
		User          struct {
			Username string
			Extra    map[string][]string
		}
	} `json:"status,omitzero"`
}

// Review returns the pod on this node that the token was issued to.
func (c *Client) Review(ctx context.Context, token string) (Pod, error) {
	var review, answer tokenReview
	review.Spec.Token, review.Spec.Audiences = token, []string{c.Audience}
	body, err := json.Marshal(review)
	if err == nil {
		err = c.call(ctx, http.MethodPost, "/apis/authentication.k8s.io/v1/tokenreviews", body, &answer)
	}
	if err != nil {
		return Pod{}, fmt.Errorf("review a token: %w", err)
	}
	user := answer.Status.User
	claim := func(name string) string { return strings.Join(user.Extra["authentication.kubernetes.io/"+name], "/") }
	account, isAccount := strings.CutPrefix(user.Username, "system:serviceaccount:")
	p := Pod{Name: claim("pod-name"), UID: claim("pod-uid")}
	p.Namespace, p.Account, _ = strings.Cut(account, ":")
	switch {
	case !answer.Status.Authenticated || !isAccount || !slices.Contains(answer.Status.Audiences, c.Audience):
		return Pod{}, fmt.Errorf("%w: send a current service account token with the audience %q", ErrRejected, c.Audience)
	case schema.CheckHost(p.UID) != nil || claim("node-name") != c.Node:
		return Pod{}, fmt.Errorf("%w: it is not that of a pod on the node %s", ErrRejected, c.Node)
	}
	return p, nil
}

// Living returns the UIDs of the node's pods that have not ended. The list is
// never a stale one, in which a new pod would seem to be gone.
func (c *Client) Living(ctx context.Context) (map[string]bool, error) {
	var list struct {
		Kind  string
		Items []struct{ Metadata struct{ UID string } }
	}
	selector := "spec.nodeName=" + c.Node + ",status.phase!=Succeeded,status.phase!=Failed"
	if err := c.call(ctx, http.MethodGet, "/api/v1/pods?fieldSelector="+url.QueryEscape(selector), nil, &list); err != nil {
		return nil, fmt.Errorf("list the node's pods: %w", err)
	} else if list.Kind != "PodList" {
		return nil, errors.New("list the node's pods: the answer is not a PodList")
	}
	living := map[string]bool{}
	for _, item := range list.Items {
		living[item.Metadata.UID] = true
	}
	return living, nil
}

func (c *Client) call(ctx context.Context, method, path string, body []byte, answer any) error {
	token, err := os.ReadFile(c.TokenFile)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(c.URL, "/")+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header = http.Header{"Authorization": {"Bearer " + string(bytes.TrimSpace(token))}, "Content-Type": {"application/json"}}
	resp, err := c.http.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		// Without the body, which may quote the token under review.
		return fmt.Errorf("the API server answered %s", resp.Status)
	}
	return json.NewDecoder(resp.Body).Decode(answer)
}
