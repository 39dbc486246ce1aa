package forge

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/go-github/v60/github"
)

const (
	// Marker starts the one comment that Resound keeps on a pull request.
	Marker = "<!-- resound -->\n"
	// MaxComment is how many bytes may follow the marker.
	MaxComment = 65536 - len(Marker)
)

// An Edit turns the text of the comment, which is empty if there is none yet,
// into the text that it should have. A minor edit may wait long for budget. It
// is called often, under the Poster's lock.
type Edit func(current string) (text string, minor bool)

// A thread is the comment of one pull request, while an edit is owed to it.
type thread struct {
	pull  int
	edit  Edit
	asked int // counts edits, to tell whether one came during a call

	// id and text are the comment's, if read is set. id is 0 for none.
	read bool
	id   int64
	text string

	failures int // in a row
	retry    time.Time
}

// Comment never blocks. edit replaces any that is still waiting for this pull
// request. A comment that already has the text is left alone.
func (p *Poster) Comment(pull int, edit Edit) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.threads, func(t *thread) bool { return t.pull == pull })
	if i < 0 {
		i, p.threads = len(p.threads), append(p.threads, &thread{pull: pull})
	}
	p.threads[i].edit = edit
	p.threads[i].asked++
	p.rouse()
}

func (p *Poster) commentJob(t *thread, promised int) job {
	j := job{at: t.retry, yields: true}
	if !t.read {
		j.do = func(ctx context.Context) { p.settle(ctx, t, 0, p.find(ctx, t)) }
		return j
	}
	text, minor := t.edit(t.text)
	asked, r := t.asked, comment
	if text = tidy(text); text == t.text {
		j.do = func(ctx context.Context) { p.settle(ctx, t, asked, nil) }
		return j
	}
	if minor {
		r = touchUp
	}
	j.at = latest(j.at, latest(p.budget.opens(r, promised)))
	j.do = func(ctx context.Context) { p.settle(ctx, t, asked, p.write(ctx, t, text)) }
	return j
}

// tidy undoes what forges and their editors do to a text.
func tidy(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")) }

// settle records a call that was to complete the edit with this number, or 0.
func (p *Poster) settle(ctx context.Context, t *thread, asked int, f *failure) {
	if f != nil && ctx.Err() == nil {
		p.report(ctx, f, "pull", t.pull)
		p.noteFailure(f)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// A locked or deleted pull request is denied for ever.
	const maxDenials = 10
	if f != nil && (f.kind != refused && f.kind != denied || t.failures < maxDenials) {
		t.failures++
		all, this := f.delays(t.failures)
		// The post may have arrived all the same, or the comment may be gone.
		t.read, t.retry = false, time.Now().Add(max(all, this))
		p.heedLimit(f, t.failures)
	} else if t.asked == asked || f != nil && asked == 0 {
		p.threads = slices.DeleteFunc(p.threads, func(other *thread) bool { return other == t })
	}
}

func (p *Poster) find(ctx context.Context, t *thread) *failure {
	c := p.client
	if p.author == "" {
		var f *failure
		if p.author, f = c.login(ctx); f != nil {
			return f
		}
	}
	t.id, t.text = 0, ""
	f := c.pages(ctx, func(ctx context.Context, api *github.Client, page github.ListOptions) (*github.Response, error) {
		comments, resp, err := api.Issues.ListComments(ctx, c.owner, c.name, t.pull, &github.IssueListCommentsOptions{ListOptions: page})
		for _, found := range comments {
			if text, marked := strings.CutPrefix(tidy(found.GetBody()), Marker); marked && strings.EqualFold(found.GetUser().GetLogin(), p.author) {
				t.id, t.text, resp.NextPage = found.GetID(), tidy(text), 0
				break
			}
		}
		return resp, err
	})
	t.read = f == nil
	return f
}

func (p *Poster) write(ctx context.Context, t *thread, text string) *failure {
	c, body := p.client, &github.IssueComment{Body: github.String(Marker + text)}
	f := c.call(ctx, func(ctx context.Context, api *github.Client) (*github.Response, error) {
		if t.id != 0 {
			_, resp, err := api.Issues.EditComment(ctx, c.owner, c.name, t.id, body)
			return resp, err
		}
		created, resp, err := api.Issues.CreateComment(ctx, c.owner, c.name, t.pull, body)
		t.id, p.author = created.GetID(), cmp.Or(created.GetUser().GetLogin(), p.author)
		return resp, err
	})
	t.text, t.read = text, t.id != 0
	p.mu.Lock()
	defer p.mu.Unlock()
	if f == nil || f.kind == refused {
		p.budget.spend(time.Now())
	}
	return f
}
