package bot

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/resound/resound/renderer/diff"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/internal/forge"
	"github.com/resound/resound/syncer/internal/ledger"
)

const (
	// followFor is how long after a merge its comment follows the verdict.
	followFor = 72 * time.Hour
	// clockSlack allows for a forge whose clock is behind.
	clockSlack = time.Hour
	// The outcome stands above the review, and takes at most maxOutcome bytes.
	separator, maxOutcome = "\n\n<!-- resound:review -->", 6000
)

// A merge is a pull request that was closed. It has no commits unless it was merged.
type merge struct {
	// commits are those that it put on the branch, oldest first.
	commits []schema.Commit
	// review is empty if the comment itself is all that remembers it.
	review string
	// outcome was made from verdicts.
	outcome  string
	verdicts []schema.Verdict
	noticed  time.Time
}

func (b *Bot) listMerges(ctx context.Context) error {
	if b.relist == 0 {
		return nil
	}
	now := time.Now()
	since := now.Add(-followFor)
	if !b.listed.IsZero() {
		since = b.listed.Add(-clockSlack)
	}
	pulls, err := b.Poster.MergedPulls(ctx, b.Branch, since)
	if err != nil {
		return fmt.Errorf("list merged pull requests: %w", err)
	}
	for _, pull := range pulls {
		m := cmp.Or(b.merges[pull.Number], &merge{noticed: now})
		if b.merges[pull.Number] = m; m.commits == nil {
			if m.commits, err = b.landed(ctx, pull); err != nil {
				return err
			}
		}
	}
	b.listed = now
	b.relist--
	maps.DeleteFunc(b.merges, func(_ int, m *merge) bool { return now.Sub(m.noticed) > followFor })
	return nil
}

// landed finds the earlier commits of a rebase, each of which has its own verdict.
// It returns nothing while the clone lacks the merge.
func (b *Bot) landed(ctx context.Context, pull forge.Pull) (commits []schema.Commit, _ error) {
	info, missing := b.Source.Commit(pull.Merge)
	if missing != nil {
		return nil, nil //nolint:nilerr // the fetch that brings it lists again
	}
	patches, err := b.Poster.Patches(ctx, pull.Number)
	if err != nil {
		return nil, fmt.Errorf("list the commits of pull request %d: %w", pull.Number, err)
	}
	for missing == nil {
		i := slices.Index(patches, forge.Patch{Author: info.Author, Subject: info.Subject})
		if i < 0 {
			break
		}
		commits, patches = slices.Insert(commits, 0, info.Hash), slices.Delete(patches, i, i+1)
		info, missing = b.Source.Commit(info.Parent)
	}
	if commits == nil {
		commits = []schema.Commit{pull.Merge}
	}
	return commits, nil
}

// verdict leaves out a commit that is fetched but not yet judged, whose lack of
// a state must not pass for an ending.
func (b *Bot) verdict(c schema.Commit) (schema.Verdict, bool) {
	v, ok := b.Live.Verdict(c)
	return v, ok && v.Whole.State != ""
}

func (b *Bot) reportOutcomes() {
	for pull, m := range b.merges {
		var verdicts []schema.Verdict
		for _, c := range m.commits {
			if v, ok := b.verdict(c); ok {
				verdicts = append(verdicts, v)
			}
		}
		// Every status comes by here, with three days of merges to look through.
		if verdicts == nil || slices.EqualFunc(verdicts, m.verdicts, sameStatuses) {
			continue
		}
		m.verdicts = verdicts
		state := stateOf(verdicts)
		outcome := b.describe(state, verdicts)
		if outcome == m.outcome {
			continue
		}
		m.outcome = outcome
		known := m.review
		idle := state == schema.Success && !slices.ContainsFunc(verdicts, func(v schema.Verdict) bool { return len(v.Targets) > 0 })
		b.Poster.Comment(pull, func(current string) (string, bool) {
			if current == "" && (idle || state == schema.Pending) {
				return "", false
			}
			if _, review, found := strings.Cut(current, separator); found {
				current = review
			}
			return outcome + separator + "\n" + strings.TrimSpace(cmp.Or(known, current)), state == schema.Pending
		})
	}
}

func sameStatuses(a, b schema.Verdict) bool {
	return a.Whole == b.Whole && slices.Equal(a.Targets, b.Targets)
}

// stateOf takes the last commit's word, unless an earlier one has more to say
// than that a later one replaced it.
func stateOf(verdicts []schema.Verdict) schema.State {
	for _, state := range []schema.State{schema.Pending, schema.Failure, schema.Error} {
		for i, v := range verdicts {
			overtaken := slices.ContainsFunc(verdicts[i+1:], func(later schema.Verdict) bool {
				return strings.Contains(v.Whole.Description, ledger.SupersededBy(later.Commit))
			})
			if v.Whole.State == state && !overtaken {
				return state
			}
		}
	}
	return schema.Success
}

var headings = map[schema.State]string{
	schema.Pending: "Rolling out", schema.Success: "Rolled out", schema.Failure: "The rollout failed", schema.Error: "The rollout is not confirmed",
}

// describe says nothing of progress, which would take an edit for every step.
func (b *Bot) describe(state schema.State, verdicts []schema.Verdict) string {
	var lines []string
	for _, v := range verdicts {
		line := "- " + v.Commit.Short()
		if link := b.Live.Link(v.Commit); link != "" {
			line = "- [" + v.Commit.Short() + "](" + link + ")"
		}
		if state == schema.Pending {
			lines = append(lines, line)
			continue
		}
		lines = append(lines, fmt.Sprintf("%s %s: %s", line, v.Whole.State, diff.Code(v.Whole.Description)))
		for _, s := range v.Targets {
			if s.State == schema.Pending {
				s.Description = "still rolling out" // an ungated target can outlast the whole
			}
			lines = append(lines, fmt.Sprintf("  - %s %s: %s", diff.Code(strings.TrimPrefix(s.Context, schema.Context+"/")), s.State, diff.Code(s.Description)))
		}
	}
	text := "### " + headings[state] + "\n"
	for i, line := range lines {
		if len(text)+len(line) > maxOutcome-100 {
			text += fmt.Sprintf("\n- and %d more", len(lines)-i)
			break
		}
		text += "\n" + line
	}
	return text
}
