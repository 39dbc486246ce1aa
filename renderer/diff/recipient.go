package diff

import (
	"cmp"

	"github.com/resound/resound/renderer"
)

// compareRecipients takes public keys by name.
func compareRecipients(was, now map[string]string, say func(Phrase)) {
	for _, name := range union(was, now, cmp.Compare) {
		switch old, key := was[name], now[name]; {
		case old == "":
			say(sayf("New recipient %s, with the key %s, can open secrets", name, clip(key, 64)))
		case key == "":
			say(sayf("Recipient %s is removed, but can still open the secrets in git's history", name))
		case old != key:
			say(sayf("Recipient %s has a new key, %s", name, clip(key, 64)))
		}
	}
}

// circles gives the apps' own recipients by "APP in SCOPE", and has a true
// "APP in ENV" for each app that the env's general recipients are kept from.
func circles(fleet *renderer.Fleet) (recipients map[Phrase]map[string]string, apart map[Phrase]bool) {
	recipients, apart = map[Phrase]map[string]string{}, map[Phrase]bool{}
	if fleet != nil {
		for _, c := range fleet.Circles {
			recipients[sayf("%s in %s", c.App, c.Scope.String())] = c.Recipients
			apart[sayf("%s in %s", c.App, c.Scope.Env)] = true
		}
	}
	return recipients, apart
}

func (c *comparison) compareCircles() {
	was, wasApart := circles(c.before.Result.Fleet)
	now, nowApart := circles(c.after.Result.Fleet)
	for _, app := range union(wasApart, nowApart, cmp.Compare) {
		if !wasApart[app] {
			c.notices.add(topicRecipients, about(app, "Has recipients of its own now, in place of the general ones"))
		} else if !nowApart[app] {
			c.notices.add(topicRecipients, about(app, "Has no recipients of its own any more, so the general ones can open its secrets"))
		}
	}
	for _, app := range union(was, now, cmp.Compare) {
		compareRecipients(was[app], now[app], func(text Phrase) { c.notices.add(topicRecipients, about(app, text)) })
	}
}
