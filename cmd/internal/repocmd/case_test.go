package repocmd

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestSetKeepsASecretThatDiffersInCase(t *testing.T) {
	repo := fstest.MapFS{"secrets/prod/db.hcl": {}}
	if err := checkLetterCase(repo, "secrets/prod/db.hcl"); err != nil {
		t.Errorf("the same name: %v", err)
	}
	if err := checkLetterCase(repo, "secrets/prod/DB.hcl"); err == nil || !strings.Contains(err.Error(), "letter case") {
		t.Errorf("another name: %v", err)
	}
}
