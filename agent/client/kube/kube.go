// Package kube lets the SDK take its config from ConfigMaps and Secrets, be they
// resound-kube's or anyone's. An app moves here from the agent by one line:
//
//	client.Open(ctx, "shop", client.Options[Settings]{Source: kube.Source{}})
//
// A read that fails never becomes an empty config: at the start Open waits or
// fails, and later the app keeps what it has. Nothing is reported to the commit.
package kube

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/resound/resound/agent/internal/feed"
	"github.com/resound/resound/agent/internal/kubeapi"
)

// A Source lists what to read. ConfigMaps, Secrets and Paths apply in that
// order, and later values win. With none of them it reads the ConfigMap that is
// named like the app.
type Source struct {
	// ConfigMaps and Secrets must exist if they are named, and are each overlaid by
	// NAME-PROFILE where that does. A ConfigMap of resound-kube brings its Secret.
	ConfigMaps, Secrets []Ref
	// Paths are mounted folders or files. They need no access to the API, and are polled.
	Paths []string
	// Profiles are the active ones; the last wins.
	Profiles []string

	// ConfigMapChanges and SecretChanges say how a change is noticed.
	ConfigMapChanges, SecretChanges Detection
	// Interval is that of polling, by default 15 seconds.
	Interval time.Duration

	// Strategy defaults to that of the app's reload block, and then to Refresh.
	Strategy Strategy
	// Jitter bounds the random wait before a restart or a shutdown. It defaults to
	// that of the reload block, and then to 2 seconds.
	Jitter time.Duration

	// Namespace defaults to the pod's own, or that of the kubeconfig's context.
	Namespace string
	// Kubeconfig is the path of a file. Without it the pod's account is used.
	Kubeconfig string
}

// A Ref has either a name or a label selector, such as "team=shop,tier in (db)".
// What a selector finds applies in the order of its names.
type Ref struct {
	Name, Selector string
	// Namespace defaults to the Source's.
	Namespace string
}

// Detection is a way to notice changes.
type Detection int

const (
	// Watch hears of a change at once, and needs the verb watch.
	Watch Detection = iota
	// Poll reads again at each interval.
	Poll
	// Never reads once, at the start.
	Never
)

// A Strategy is how the app takes a change to anything but its remote values,
// which are always live.
type Strategy string

const (
	// Refresh gives the running app the new values.
	Refresh Strategy = "refresh"
	// Restart keeps the old ones and closes the Restart channel of the config.
	Restart Strategy = "restart"
	// Shutdown keeps the old ones and sends the process SIGTERM.
	Shutdown Strategy = "shutdown"
)

// Dial is for the SDK to call. It reads the kubeconfig, and makes no request.
func (s Source) Dial(r feed.Request) (_ feed.Conn, err error) {
	if len(s.ConfigMaps)+len(s.Secrets)+len(s.Paths) == 0 {
		s.ConfigMaps = []Ref{{Name: r.App}}
	}
	if err := s.validate(); err != nil {
		return nil, err
	}
	s.Interval = cmp.Or(s.Interval, 15*time.Second)
	c := &conn{Source: s, Request: r, issued: map[string]int{}}
	if len(s.ConfigMaps)+len(s.Secrets) > 0 {
		var own string
		if c.cluster, own, err = kubeapi.Dial(s.Kubeconfig); err != nil {
			return nil, err
		}
		c.Namespace = cmp.Or(s.Namespace, own)
	}
	c.groups = c.plan()
	return c, nil
}

func (s Source) validate() error {
	var errs []error
	for _, ref := range slices.Concat(s.ConfigMaps, s.Secrets) {
		if (ref.Name == "") == (strings.TrimSpace(ref.Selector) == "") {
			errs = append(errs, errors.New("a Ref needs a Name or a Selector, and not both"))
		} else if _, err := labels.Parse(ref.Selector); err != nil {
			errs = append(errs, fmt.Errorf("selector %q: %w", ref.Selector, err))
		}
		for _, name := range s.names(ref) {
			if len(validation.IsDNS1123Subdomain(name)) > 0 {
				errs = append(errs, fmt.Errorf("%q cannot name an object in Kubernetes", name))
			}
		}
	}
	if !slices.Contains([]Strategy{"", Refresh, Restart, Shutdown}, s.Strategy) {
		errs = append(errs, fmt.Errorf("unknown strategy %q; use refresh, restart or shutdown", s.Strategy))
	}
	if s.Interval < 0 || s.Jitter < 0 {
		errs = append(errs, errors.New("neither Interval nor Jitter can be negative"))
	}
	if min(s.ConfigMapChanges, s.SecretChanges) < Watch || max(s.ConfigMapChanges, s.SecretChanges) > Never {
		errs = append(errs, errors.New("changes are noticed by Watch, Poll or Never"))
	}
	return errors.Join(errs...)
}

// names lists a named object and then its overlays.
func (s Source) names(ref Ref) []string {
	if ref.Name == "" {
		return nil
	}
	names := []string{ref.Name}
	for _, profile := range s.Profiles {
		names = append(names, ref.Name+"-"+profile)
	}
	return names
}
