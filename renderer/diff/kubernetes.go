package diff

import (
	"cmp"
	"slices"

	"github.com/resound/resound/schema"
)

func (c *comparison) compareKubernetes(p Place, old, next schema.Bundle) {
	was, now := cmp.Or(old.Kubernetes, new(schema.Kubernetes)), cmp.Or(next.Kubernetes, new(schema.Kubernetes))
	before, after := was.Namespace+"/"+was.Name, now.Namespace+"/"+now.Name
	if old.Mirrored() && before != after {
		c.notices.add(topicRemovals, sayf("No longer mirrored to %s in Kubernetes, where the last config stays", before), p)
	}
	if next.Mirrored() && before != after {
		c.notices.add(topicPaths, sayf("Now mirrored to the ConfigMap %s", after), p)
	}
	if mirrorsSecrets(next) && (before != after || !mirrorsSecrets(old)) {
		c.notices.add(topicAccess, sayf("Its secrets go in plaintext into the Kubernetes Secret %s", after), p)
	}
	for _, account := range now.ServiceAccounts {
		if !slices.Contains(was.ServiceAccounts, account) {
			c.notices.add(topicAccess, sayf("The service account %s may now read the app's config", account), p)
		}
	}
	for _, workload := range now.Workloads {
		if was.Namespace != now.Namespace || !slices.Contains(was.Workloads, workload) {
			c.notices.add(topicCommands, sayf("May now restart %s in the namespace %s", workload, now.Namespace), p)
		}
	}
}

func mirrorsSecrets(b schema.Bundle) bool { return b.Mirrored() && len(b.Secrets) > 0 }
