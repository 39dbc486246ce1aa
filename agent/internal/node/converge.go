package node

import (
	"bytes"
	"errors"
	"maps"

	"github.com/resound/resound/agent/internal/cache"
	"github.com/resound/resound/agent/internal/echo"
	"github.com/resound/resound/agent/internal/serve"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/sealed"
)

// opened is a bundle as one pod sees it.
type opened struct {
	serve.Config
	source serve.Source
}

// converge gives the pod its release, and returns what to echo. The echo's Serial
// is the lowest at which it counts.
func (s *seat) converge(stack *schema.Stack) (schema.Echo, error) {
	rec := &s.rec
	r := stack.For(s.instance, rec.Running.Digest)
	var err error
	if !rec.Refusal.Covers(r) {
		if _, err = s.open(r); err == nil {
			s.adopt(r)
		}
	}
	if errors.Is(err, errUnbound) {
		return schema.Echo{}, err
	}
	stage, reason := s.judge(stack)
	maps.DeleteFunc(s.opened, func(d schema.Digest, _ opened) bool { return d != rec.Running.Digest && d != rec.Previous.Digest })

	e := schema.Echo{Serial: r.Assigned, Digest: r.Digest, Level: schema.Failed, Restart: max(rec.Restarted, r.Restart)}
	switch {
	case errors.Is(err, errNoSource):
		e.Serial, e.Level, e.Reason = stack.Serial, schema.Unavailable, err.Error()
	case err != nil:
		e.Stage, e.Reason = schema.StageOpen, echo.Reason(err.Error())
	case rec.Refusal.Covers(r):
		e.Stage, e.Reason = rec.Refusal.Stage, rec.Refusal.Reason
	case stage != "":
		e.Stage, e.Reason = stage, reason
	default:
		e.Level, e.Restart = rec.Running.Level, rec.Restarted
	}
	return e, err
}

func (s *seat) open(r schema.Release) (opened, error) {
	if o, ok := s.opened[r.Digest]; ok {
		return o, nil
	}
	b, source, err := s.feed.bundleFor(s.life, s.pod, r.Digest)
	if err != nil {
		return opened{}, err
	}
	content, err := s.n.Keys.Materialize(b, sealed.Host{Name: s.instance, Vars: s.n.Vars})
	if err != nil {
		return opened{}, err
	}
	c := serve.Config{
		Version: r.Version, Files: map[string][]byte{}, EnvVars: content.EnvVars, Args: content.Args,
		Remote: bytes.TrimSpace(content.Remote), Secret: len(b.Secrets) > 0,
	}
	for _, f := range content.Files[:len(b.Files)] {
		c.Files[f.Name] = f.Content
	}
	if hook := b.Reload; hook != nil {
		// With no hook named, the pod's own watchers apply the strategy.
		c.Reload = &schema.Reload{Strategy: hook.Strategy, Signal: hook.Signal, Jitter: hook.Jitter}
	}
	s.opened[r.Digest] = opened{c, source}
	return s.opened[r.Digest], nil
}

func (s *seat) adopt(r schema.Release) {
	rec, was := &s.rec, s.rec.Running
	switch {
	case was.Digest == "":
		rec.Restarted = r.Restart // a new pod has nothing to restart
	case rec.Previous.Digest == r.Digest:
		rec.Previous = standing{}
	case was.Version != r.Version && (rec.Previous.Digest == "" || was.Level.Reaches(was.Confirm)):
		rec.Previous = was
	}
	if rec.Running.Release = r; was.Version != r.Version || r.Restart > rec.Restart {
		rec.Running.Level = schema.Written
	} else if said := s.api.Reports(); r.Assigned > was.Assigned && (said.App.Refused || said.Supervisor.Refused) {
		s.api.AskAgain()
	}
	rec.Restart = max(rec.Restart, r.Restart)
}

// publish reports whether the pod now gets the release on record.
func (s *seat) publish() bool {
	o, err := s.open(s.rec.Running.Release)
	if err != nil {
		return false
	}
	_, heard, _ := s.feed.latest()
	o.Restart = s.rec.Restart
	return s.api.Publish(o.Config, serve.Origin{Source: o.source, Current: heard}) == nil
}

// judge acts on the pod's reports. It returns a refusal that has nothing to go back
// to, which is echoed for only as long as it lasts.
func (s *seat) judge(stack *schema.Stack) (stage schema.Stage, reason string) {
	rec := &s.rec
	if rec.Running.Digest == "" || !s.publish() {
		return "", ""
	}
	switch said := s.api.Reports(); {
	case said.App.Refused:
		stage, reason = schema.StageHealth, s.explain(said.App.Reason)
	case said.Supervisor.Refused && (rec.Previous.Digest != "" || rec.Running.Level == schema.Written):
		stage, reason = schema.StageReload, s.explain(said.Supervisor.Reason)
	case said.App.Accepted:
		rec.Running.Level, rec.Restarted = schema.InUse, rec.Restart
	case said.Supervisor.Accepted && rec.Running.Level == schema.Written:
		rec.Running.Level, rec.Restarted = schema.Reloaded, rec.Restart
	}
	switch r := rec.Running; {
	case stage != "" && rec.Previous.Digest != "":
		if stage != schema.StageHealth || r.Level != schema.Written {
			rec.Previous.Level = schema.Written // only an app that refuses outright keeps what it had
		}
		rec.Refusal = cache.Refusal{Digest: r.Digest, Assigned: r.Assigned, Stage: stage, Reason: reason}
		rec.Running, rec.Previous, rec.Restarted = rec.Previous, standing{}, rec.Restart
		s.publish()
		return "", ""
	case r.Level.Reaches(r.Confirm) && r.Digest == stack.Stable.Digest:
		rec.Previous = standing{}
	}
	return stage, reason
}

// explain withholds the app's words if they could quote a secret.
func (s *seat) explain(words string) string {
	for _, d := range []schema.Digest{s.rec.Running.Digest, s.rec.Previous.Digest} {
		if o, known := s.opened[d]; d != "" && (!known || o.Secret) {
			return "the app refused it; see the pod's log"
		}
	}
	return echo.Reason(words)
}
