package console

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/proxy"
	"github.com/resound/resound/syncer/rollout"
)

const actTimeout = 20 * time.Second

// A verb is how the pages speak of an action.
type verb struct{ Title, Effect string }

var verbs = map[schema.Action]verb{
	schema.ActRollback: {"Roll back", "All hosts get the earlier release at once. It stays pinned until someone unpins it, or git renders that version."},
	schema.ActUnpin:    {"Unpin", "The app follows git again. Git's release rolls out by its steps."},
	schema.ActRetry:    {"Retry", "The release that failed starts again from its first step."},
	schema.ActRestart:  {"Restart", "The app restarts on its hosts, by its rollout's steps. No config changes."},
	schema.ActPause:    {"Pause", "No further host takes any release. One that fails is still rolled back."},
	schema.ActResume:   {"Resume", "The rollout goes on, and its timeout starts afresh."},
}

// An order is the body of a POST.
type order struct {
	Targets []string `json:"targets"`
	Reason  string   `json:"reason"`
	// To starts the commit or version that a rollback goes to.
	To         string `json:"to"`
	OldSecrets bool   `json:"old_secrets"`
	// shown is, by target, the version that the confirmation named. A release that
	// has come since must not change what was agreed to.
	shown url.Values
}

type actionView struct {
	appView
	Action schema.Action `json:"action"`
	// Results say what happened or, for a GET, what would.
	Results []result `json:"results"`
	Verb    verb     `json:"-"`
	Order   order    `json:"-"`
	Sent    bool     `json:"-"`
}

type result struct {
	Target schema.Target `json:"target"`
	// Done is false with no Error where there is nothing to do; Note then says why.
	Done    bool           `json:"done"`
	Note    string         `json:"note,omitempty"`
	Error   string         `json:"error,omitempty"`
	Commit  schema.Commit  `json:"commit,omitempty"`
	Version schema.Version `json:"version,omitempty"`
	Subject string         `json:"subject,omitempty"`
}

// Possible reports whether any target takes the action.
func (v actionView) Possible() bool {
	return slices.ContainsFunc(v.Results, func(r result) bool { return r.Done })
}

func (v actionView) outcome() (status int, next string) {
	switch {
	case !v.Sent:
		return http.StatusOK, ""
	case !v.Possible() || slices.ContainsFunc(v.Results, func(r result) bool { return r.Error != "" }):
		return http.StatusConflict, ""
	}
	return http.StatusOK, link("apps/"+v.App+"/rollout", url.Values{}, "target", v.Results[0].Target.String())
}

func (c *console) action(r *request) (v actionView, err error) {
	v.Action = schema.Action(r.PathValue("action"))
	if v.Verb = verbs[v.Action]; v.Verb.Title == "" {
		return v, problemf(http.StatusNotFound, "There is no such action. There are rollback, unpin, retry, restart, pause and resume.")
	}
	if why := c.cannotAct(r.user); why != "" {
		if r.Method == http.MethodPost {
			c.Log.Warn("the console refused an action", "action", v.Action, "who", r.user.Name, "from", r.RemoteAddr, "reason", why)
		}
		return v, problemf(http.StatusForbidden, "%s", why)
	}
	v.appView, err = c.app(r)
	return v, err
}

func (c *console) preview(r *request) (actionView, error) {
	v, err := c.action(r)
	if err != nil {
		return v, err
	}
	for _, cl := range v.Cells {
		next, err := schema.Head{}, errors.New("its IDC is unreachable")
		c.Syncer.Inspect(cl.Target, func(state proxy.State) {
			next, err = rollout.Act(state.Heads[v.App], state.Echoes[v.App], rollout.Order{Action: v.Action, To: r.param("to")}, time.Now())
		})
		v.Results = append(v.Results, c.result(cl.Target, next, err))
	}
	return v, nil
}

func (c *console) result(t schema.Target, next schema.Head, err error) result {
	switch {
	case errors.As(err, new(rollout.NoOpError)):
		return result{Target: t, Note: err.Error()}
	case err != nil:
		return result{Target: t, Error: err.Error()}
	}
	e := next.History[0]
	return result{Target: t, Done: true, Commit: e.Commit, Version: e.Version, Subject: c.describe(e.Commit).Subject}
}

func (c *console) act(r *request) (actionView, error) {
	v, err := c.action(r)
	if err == nil {
		v.Order, err = readOrder(r)
	}
	if err != nil {
		return v, err
	}
	v.Sent, v.Results = true, make([]result, len(v.Order.Targets))
	for i, name := range v.Order.Targets {
		if v.Results[i].Target, err = v.find(name); err != nil {
			return v, err
		}
	}
	// Closing the page must not leave the order carried out in some targets only.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), actTimeout)
	defer cancel()
	var sending sync.WaitGroup
	for i, to := range v.Results {
		o := proxy.Order{OldSecrets: v.Order.OldSecrets, OnBehalfOf: r.user.Name, Order: rollout.Order{
			Action: v.Action, Who: "console", Why: v.Order.Reason, To: cmp.Or(v.Order.To, v.Order.shown.Get(to.Target.String())),
		}}
		sending.Go(func() {
			next, err := c.Syncer.Act(ctx, to.Target, v.App, o)
			v.Results[i] = c.result(to.Target, next, err)
		})
	}
	sending.Wait()
	return v, nil
}

const maxReason = 500

func readOrder(r *request) (o order, err error) {
	if r.api() {
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		err = decoder.Decode(&o)
	} else if err = r.ParseForm(); err == nil {
		form := r.PostForm
		o = order{Targets: form["targets"], Reason: form.Get("reason"), OldSecrets: form.Has("old_secrets"), shown: form}
	}
	o.Reason, o.Targets = strings.TrimSpace(o.Reason), slices.Compact(slices.Sorted(slices.Values(o.Targets)))
	switch {
	case err != nil:
		return o, problemf(http.StatusBadRequest, "The request cannot be read: %.200s", err)
	case len(o.Targets) == 0:
		return o, problemf(http.StatusBadRequest, "Choose at least one target.")
	case o.Reason == "":
		return o, problemf(http.StatusBadRequest, "Give a reason, for whoever reads the history.")
	case len(o.Reason) > maxReason:
		return o, problemf(http.StatusBadRequest, "The reason is longer than %d bytes.", maxReason)
	}
	return o, nil
}
