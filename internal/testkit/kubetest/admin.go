//go:build real

package kubetest

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/resound/resound/internal/testkit"
)

// trust fails until the server has written its certificate.
func (s *Server) trust() error {
	text, err := os.ReadFile(s.CAFile)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(text)
	s.client = &http.Client{Timeout: testkit.Patience, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	return err
}

// Call sends JSON as the admin, a merge patch if the method is PATCH, and decodes
// the answer into out unless that is nil. An error starts with the HTTP status.
func (s *Server) Call(method, path, body string, out any) error {
	return s.CallAs(s.AdminToken, method, path, body, out)
}

// CallAs is Call with another token.
func (s *Server) CallAs(token, method, path, body string, out any) error {
	contentType := "application/json"
	if method == http.MethodPatch {
		contentType = "application/merge-patch+json"
	}
	return s.send(token, method, path, contentType, body, out)
}

func (s *Server) send(token, method, path, contentType, body string, out any) error {
	req, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	req.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {contentType}}
	resp, err := s.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if resp.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s from %s %s: %s", resp.Status, method, path, answer)
	} else if err != nil || out == nil {
		return err
	}
	return json.Unmarshal(answer, out)
}

// ApplyFile is Apply for the manifests in a file.
func (s *Server) ApplyFile(path string) {
	s.t.Helper()
	text, err := os.ReadFile(path)
	testkit.Must(s.t, err)
	s.Apply(string(text))
}

// Apply applies each YAML document on the server's side, where an unknown field
// fails the test. What lives in a namespace must name it.
func (s *Server) Apply(manifests string) {
	s.t.Helper()
	for decoder := yaml.NewDecoder(strings.NewReader(manifests)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return
		}
		testkit.Must(s.t, err)
		var object header
		testkit.Must(s.t, document.Decode(&object))
		body, err := yaml.Marshal(&document)
		testkit.Must(s.t, err)
		path := object.path() + "?fieldManager=test&force=true&fieldValidation=Strict"
		testkit.Must(s.t, s.send(s.AdminToken, http.MethodPatch, path, "application/apply-patch+yaml", string(body), nil))
	}
}

type header struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string
	Metadata   struct{ Namespace, Name string }
}

// path knows only the kinds whose plural takes an "s".
func (h header) path() string {
	path := "/apis/" + h.APIVersion
	if h.APIVersion == "v1" {
		path = "/api/v1"
	}
	if h.Metadata.Namespace != "" {
		path += "/namespaces/" + h.Metadata.Namespace
	}
	return path + "/" + strings.ToLower(h.Kind) + "s/" + h.Metadata.Name
}

// Token returns one for a service account that exists.
func (s *Server) Token(namespace, account string) string {
	s.t.Helper()
	return s.TokenFor(namespace, account, "{}")
}

// TokenFor takes the spec of a TokenRequest, which may name audiences and a pod.
func (s *Server) TokenFor(namespace, account, spec string) string {
	s.t.Helper()
	var answer struct{ Status struct{ Token string } }
	path := "/api/v1/namespaces/" + namespace + "/serviceaccounts/" + account + "/token"
	testkit.Must(s.t, s.Call(http.MethodPost, path, `{"spec": `+spec+`}`, &answer))
	return answer.Status.Token
}
