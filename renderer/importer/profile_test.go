package importer_test

import (
	"testing"

	"github.com/resound/resound/renderer/importer"
)

func TestAProfileReplacesAWholeListAsInSpring(t *testing.T) {
	r := newRepo(t)
	plan := r.apply(request("application-prod.properties", "hosts[0]=p\n", "application.properties", "hosts[0]=a\nhosts[1]=b\nport=1\n"))
	r.expectOutcome(plan.Files[1], importer.Layer, "")
	r.expect("prod", "application.properties", "hosts[0]=p\nport=1\n")
	r.expect("staging", "application.properties", "hosts[0]=a\nhosts[1]=b\nport=1\n")
}

func TestAProfileWithoutABaseIsOnlyInItsEnv(t *testing.T) {
	r := newRepo(t)
	r.apply(request("application-prod.yml", "a: 1\n"))
	r.expect("prod", "application.yml", "a: 1\n")
	if files := r.rendered("staging"); len(files) > 0 {
		t.Errorf("staging has %q", files)
	}
}

func TestAProfileThatCannotBeALayerStaysAFile(t *testing.T) {
	for _, c := range []struct{ baseName, base, name, profile, reason string }{
		{"application.yml", "a: 1\n", "application-local.yml", "a: 2\n", `"local" is no env`},
		{"application.yml", "a:\n  b: 1\n", "application-prod.yml", "a.b: 2\n", `merge "a.b" differently`},
		{"application.yml", "max-size: 1\n", "application-prod.yml", "maxSize: 2\n", "differently"},
		{"application.yml", "a: on\n", "application-prod.yml", "a: 2\n", "is not values"},
		{"application.properties", "a=1\n", "application-prod.yml", "a: 2\n", "another format"},
	} {
		r := newRepo(t)
		r.expectOutcome(r.apply(request(c.baseName, c.base, c.name, c.profile)).Files[1], importer.Values, c.reason)
		r.expect("prod", c.baseName, c.base)
		r.expect("prod", c.name, c.profile)
	}
}
