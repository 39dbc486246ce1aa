package agent

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"time"

	"github.com/resound/resound/schema"
)

// DefaultPoll stands in for a zero [Config.Poll].
const DefaultPoll = 15 * time.Second

// Config is what an agent runs on.
type Config struct {
	Target schema.Target
	// Host is this host's name in the roster, and must be unique in the target.
	Host string
	Apps []string
	// Etcd and Proxies are those of the host's own IDC. Proxies are tried in order.
	Etcd, Proxies []string
	// TLS is nil for plaintext.
	TLS *tls.Config
	// Root gets a folder of files for each app. State gets the cache, in which
	// secrets stay sealed.
	Root, State string
	// Identities are the paths of the key files that open secrets.
	Identities []string
	// Vars are what bundles see as host.var.
	Vars map[string]string
	// AllowPaths are the folders in which a file's path may lie.
	AllowPaths []string
	// Confined ignores every file's path, owner and group, so that any bundle
	// installs without privileges and nothing is written outside Root and State.
	Confined bool
	// StandIn plays the apps too: no hook runs, and a release whose files were
	// read back is echoed at the level that it needs.
	StandIn bool
	// AllowExec lets the repository run commands, and act on any unit, pid file
	// and URL.
	AllowExec bool
	// Poll is how often etcd is read in spite of the watch, and the installed
	// files are compared with their bundle.
	Poll time.Duration
	// Log defaults to [slog.Default].
	Log *slog.Logger
}

// Validate reports a setting that cannot be meant. It reads no file.
func (c Config) Validate() error {
	errs := []error{c.Target.Validate(), schema.CheckHost(c.Host)}
	for _, app := range c.Apps {
		errs = append(errs, schema.CheckName("app", app))
	}
	need := func(ok bool, problem string) {
		if !ok {
			errs = append(errs, errors.New(problem))
		}
	}
	need(len(c.Etcd) > 0 && !slices.Contains(c.Etcd, ""), "--etcd needs one or more URLs, none of them empty")
	need(len(c.Proxies) > 0 && !slices.Contains(c.Proxies, ""), "--proxy needs one or more addresses, none of them empty")
	need(c.Root != "" && c.State != "" && filepath.Clean(c.Root) != filepath.Clean(c.State), "--root and --state must name two different folders")
	need(c.Poll >= 0, "--poll cannot be negative")
	for _, dir := range c.AllowPaths {
		need(filepath.IsAbs(dir), fmt.Sprintf("--allow-path %q is not an absolute path", dir))
	}
	return errors.Join(errs...)
}

func (c Config) withDefaults() (Config, error) {
	c.Poll, c.Log = cmp.Or(c.Poll, DefaultPoll), cmp.Or(c.Log, slog.Default())
	var rootErr, stateErr error
	c.Root, rootErr = filepath.Abs(c.Root)
	c.State, stateErr = filepath.Abs(c.State)
	return c, cmp.Or(rootErr, stateErr)
}
