package fleetcmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/proxy"
	"github.com/resound/resound/syncer/rollout"
)

// An operation sends one order to every selected target, and waits for the hosts
// where the order moves any.
type operation struct {
	scope
	order   proxy.Order
	timeout time.Duration
	// commit starts the hash of the commit to undo.
	commit string
}

type actionRow struct {
	Target schema.Target `json:"target"`
	App    string        `json:"app"`
	// Done means that the head was changed, or would be. State is empty where
	// there was nothing to do.
	Done        bool           `json:"done"`
	State       schema.State   `json:"state,omitempty"`
	Commit      schema.Commit  `json:"commit,omitempty"`
	Version     schema.Version `json:"version,omitempty"`
	Description string         `json:"description"`

	serial schema.Serial
}

var pastTense = map[schema.Action]string{
	schema.ActRollback: "pinned", schema.ActUnpin: "unpinned", schema.ActRetry: "will be tried again",
	schema.ActRestart: "restart begun", schema.ActPause: "paused", schema.ActResume: "resumed",
}

// run acts on app or, if that is empty, on all that the commit to undo changed.
func (o *operation) run(cmd *cobra.Command, app string) error {
	if app != "" {
		if err := schema.CheckName("app", app); err != nil {
			return cli.Usagef("%w", err)
		}
	}
	if o.target == "" && o.commit == "" {
		return cli.Usagef("give --target, such as prod, prod/bj, or '*' for every target")
	}
	o.order.Who = whoami()
	send := func(session *proxy.Session) []actionRow { return act(session, []string{app}, o.order) }
	if o.order.Action == schema.ActRollback && o.order.To == "" {
		u := &undoing{prefix: o.commit, app: app}
		o.first, send = u.survey, func(session *proxy.Session) []actionRow { return o.undo(session, u) }
	}
	r, err := eachTarget(cmd.Context(), &o.scope, func(session *proxy.Session) []actionRow {
		rows := send(session)
		if o.timeout > 0 && !o.order.DryRun {
			o.await(cmd, session, rows)
		}
		return rows
	})
	if err != nil {
		return err
	}
	err = r.print(cmd, o.json, func(t *table, row actionRow) {
		t.add(row.State, row.Target.String(), row.App, orDash(row.Commit.Short()), orDash(string(row.Version)), row.Description)
	}, "TARGET", "APP", "COMMIT", "VERSION", "RESULT")
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(r.Rows, func(row actionRow) bool { return row.State != "" && row.State != schema.Success }):
		return cli.ErrReported
	case len(r.Rows) == 0 && o.commit != "":
		return fmt.Errorf("these targets know of no change by commit %s", o.commit)
	case !slices.ContainsFunc(r.Rows, func(row actionRow) bool { return row.Done }):
		return fmt.Errorf("%s had nothing to do", o.order.Action)
	}
	return nil
}

func whoami() string {
	name := os.Getenv("USER")
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	host, _ := os.Hostname() // the name alone still tells who
	return strings.Trim(name+"@"+host, "@")
}

func act(session *proxy.Session, apps []string, order proxy.Order) []actionRow {
	rows := make([]actionRow, len(apps))
	var g errgroup.Group
	g.SetLimit(16)
	for i, app := range apps {
		g.Go(func() error {
			rows[i] = actOn(session, app, order)
			return nil
		})
	}
	_ = g.Wait() // each row has its own error
	return rows
}

func actOn(session *proxy.Session, app string, order proxy.Order) actionRow {
	row := actionRow{Target: session.Target(), App: app}
	head, err := session.Act(app, order)
	switch {
	case errors.As(err, new(rollout.NoOpError)):
		row.Description = err.Error()
	case err != nil:
		row.State, row.Description = schema.Failure, err.Error()
	default:
		row.Done, row.State, row.Description, row.serial = true, schema.Success, pastTense[order.Action], head.Serial
		row.Commit, row.Version = head.History[0].Commit, head.History[0].Version
		if order.DryRun {
			row.Description = "would be " + row.Description
		}
	}
	return row
}

// await adds to each row what the hosts made of the order.
func (o *operation) await(cmd *cobra.Command, session *proxy.Session, rows []actionRow) {
	ctx, cancel := context.WithTimeout(cmd.Context(), o.timeout)
	defer cancel()
	for i := range rows {
		if row := &rows[i]; row.Done {
			v := o.follow(ctx, cmd, session, *row)
			row.State, row.Description = v.State, row.Description+"; "+v.Detail
			if o.order.Action == schema.ActRestart {
				row.Description = "restart: " + v.Detail
			}
		}
	}
}

func (o *operation) follow(ctx context.Context, cmd *cobra.Command, session *proxy.Session, row actionRow) rollout.Verdict {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for shown := ""; ; {
		v, ended := o.judge(session, row)
		if ended {
			return v
		}
		select {
		case changes, open := <-session.Changes():
			if !open {
				return rollout.Verdict{State: schema.Error, Detail: "hosts unknown: " + session.Err().Error()}
			}
			for _, c := range changes {
				session.State.Apply(c)
			}
		case <-tick.C:
			if v.Detail != shown {
				shown = v.Detail
				cmd.PrintErrln(cli.OneLine(fmt.Sprintf("%s %s: %s; %s", row.Target, row.App, row.Description, v.Detail)))
			}
		case <-ctx.Done():
			return rollout.Verdict{State: schema.Error, Detail: v.Detail}
		}
	}
}

func (o *operation) judge(session *proxy.Session, row actionRow) (_ rollout.Verdict, ended bool) {
	in := rollout.Input{App: row.App, Head: session.State.Heads[row.App], Echoes: session.State.Echoes[row.App], Now: time.Now()}
	if in.Head.Serial < row.serial {
		return rollout.Verdict{State: schema.Pending, Detail: "publishing"}, false
	}
	if o.order.Action == schema.ActRollback {
		v := rollout.Settled(in)
		return v, v.State == schema.Success || v.State == schema.Failure
	}
	v := rollout.Restarted(in, row.serial)
	if rollout.Plan(in).Next != nil {
		// A syncer may have been quicker, and a broken session ends the wait.
		_, _ = session.Act(row.App, proxy.Order{Order: rollout.Order{Action: schema.ActAdvance}})
	}
	return v, v.State != schema.Pending
}
