package importer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/resound/resound/renderer/importer"
)

const plaintext = "hunter2hunter2"

func sealForProd(pairs ...string) importer.Request {
	req := request(pairs...)
	req.Seal = []string{"prod"}
	return req
}

func (r *repo) expectNoPlaintext(plan *importer.Plan) {
	r.Helper()
	for name, f := range r.files {
		if strings.Contains(string(f.Data), plaintext) {
			r.Errorf("%s holds the secret:\n%s", name, f.Data)
		}
	}
	if told := fmt.Sprint(plan.Files, plan.Notes); strings.Contains(told, plaintext) {
		r.Errorf("the report holds the secret: %s", told)
	}
}

func TestSealedFilesRenderAsTheyWere(t *testing.T) {
	for _, c := range []struct {
		name, file string
		form       importer.Form
	}{
		{"a.yaml", "db:\n  password: \"%s\\\"$\\n\"\n", importer.Values},
		{"a.yaml", "env:\n  - name: API_TOKEN\n    value: \"%s#\"\n", importer.Values},
		{"a.json", "{\n  \"Db\": \"Server=db;Password=%s;Pooling=true\"\n}\n", importer.Values},
		{"a.toml", "url = \"amqp://app:%s@mq/${x}\"\n", importer.Values},
		{"a.properties", "db.password=${DB_PASSWORD:%s}\n", importer.Values},
		{"a.env", "APP_KEY=%s\n", importer.Values},
		{"a.ini", "[db]\npass = %s\n", importer.Values},
		{"a.yaml", "tls: on\nsecret: %s\n", importer.Sealed},
		{"a.yaml", "%s:\n  token: %[1]s\n", importer.Sealed},
		{"a.yaml", "password: *%s\n", importer.Sealed},
		{"a.env", "export TOKEN=%s\r\n", importer.Sealed},
		{"redis.conf", "port 1\nrequirepass %s\n", importer.Sealed},
		{"a.xml", "<password>%s</password>", importer.Sealed},
		{"tls.key", "\x00%s", importer.Sealed},
	} {
		r, file := newRepo(t), fmt.Sprintf(c.file, plaintext)
		plan := r.apply(sealForProd(c.name, file))
		r.expectOutcome(plan.Files[0], c.form, "")
		r.expectNoPlaintext(plan)
		r.expect("prod", c.name, file)
	}
}

func TestASealedValueIsLeftNowhereElse(t *testing.T) {
	r, script := newRepo(t), "mysql -p"+plaintext+"\n"
	plan := r.apply(sealForProd("a.yaml", strings.ReplaceAll("# try X\npassword: X # or X\nargs: [-pX]\n# X\n", "X", plaintext), "run.sh", script))
	r.expectNoPlaintext(plan)
	r.expect("prod", "a.yaml", "password: \""+plaintext+"\"\nargs:\n  - \"-p"+plaintext+"\"\n")
	r.expect("prod", "run.sh", script)
}

func TestTooManySecretsAreRefusedBeforeAnyIsSealed(t *testing.T) {
	r := newRepo(t)
	_, err := importer.Import(t.Context(), r.files, sealForProd("a.conf", strings.Repeat("password "+plaintext+"\n", 1001)))
	if err == nil || !strings.Contains(err.Error(), "more than 1000 likely secrets") {
		t.Errorf("got %v", err)
	}
}

func TestANumericPasswordKeepsItsKind(t *testing.T) {
	r := newRepo(t)
	r.expectOutcome(r.apply(sealForProd("a.yaml", "password: 123456\n")).Files[0], importer.Sealed, "quote it")
	r.expect("prod", "a.yaml", "password: 123456\n")
}

func TestOrdinarySettingsAreNoSecrets(t *testing.T) {
	plan := newRepo(t).apply(request(
		"a.yaml", "password: ${DB_PASSWORD}\ntoken_file: /t\nmax_tokens: 4096\nbypass: x\nsecret: \"\"\nkey: id\nuse_token: true\nurl: http://a:80/@b\n",
		"nginx.conf", "server_tokens off;\nproxy_pass http://a;\n# password = example\n"))
	for _, o := range plan.Files {
		if len(o.Secrets) > 0 {
			t.Errorf("%s: %v", o.Name, o.Secrets)
		}
	}
}

func TestAProfileIsSealedForItsOwnEnv(t *testing.T) {
	r := newRepo(t)
	r.apply(sealForProd("application.properties", "password=for-prod\n", "application-staging.properties", "password=for-staging\n"))
	r.expect("prod", "application.properties", "password=for-prod\n")
	r.expect("staging", "application.properties", "password=for-staging\n")
	if r.files["secrets/staging/a.password.hcl"] != nil {
		t.Error("prod's password is sealed for staging")
	}
}

func TestSealingLeavesAnExistingAppAndItsSecretsAlone(t *testing.T) {
	r := newRepo(t)
	r.put("apps/a/app.hcl", `file "old" { content = "x" }`)
	r.apply(sealForProd("one.env", "TOKEN=first\n"))
	r.apply(sealForProd("two.env", "TOKEN=second\n"))
	r.expect("prod", "one.env", "TOKEN=first\n")
	r.expect("prod", "two.env", "TOKEN=second\n")
	if files := r.rendered("staging"); len(files) != 1 || string(files["old"]) != "x" {
		t.Errorf("staging has %q", files)
	}
}
