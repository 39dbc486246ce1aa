package renderer_test

import "testing"

func TestARepositorysFormatIsJudgedBeforeAnythingElseInIt(t *testing.T) {
	for line, want := range map[string]string{
		"format = 1\n":              "",
		"format = 2\nregion {}\n":   "resound.hcl:1:10: this repository has format 2, and this build reads 1; upgrade resound\n",
		"format = 0\n":              "resound.hcl:1:10: there is no format 0; write format = 1\n",
		"format = 1.5\nregion {}\n": "resound.hcl:1:10: there is no format 1.5; write format = 1\n",
	} {
		r := render(t, repo("resound.hcl", line+fleet))
		if got := messages(r); got != want || (r.Fleet == nil) != (want != "") {
			t.Errorf("%q gives %q, want %q", line, got, want)
		}
	}
}
