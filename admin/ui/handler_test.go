package ui

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"testing"
)

func get(target, etag string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, target, nil)
	r.Header.Set("If-None-Match", etag)
	Handler().ServeHTTP(w, r)
	return w
}

func TestAnswers(t *testing.T) {
	for _, c := range []struct {
		target, etag, contentType string
		status                    int
	}{
		{"/", "", "text/html", 200},
		{"/main.js", `"old"`, "text/javascript", 200},
		{"/main.js", get("/main.js", "").Header().Get("ETag"), "", 304},
		{"/css/base.css", "", "text/css", 200},
		{"/third_party/uplot/LICENSE", "", "text/plain", 200},
		{"/css/", "", "text/plain", 404},
		{"/../handler.go", "", "text/plain", 404},
	} {
		w := get(c.target, c.etag)
		if w.Code != c.status || !strings.HasPrefix(w.Header().Get("Content-Type"), c.contentType) {
			t.Errorf("%s: got %d %s, want %d %s", c.target, w.Code, w.Header().Get("Content-Type"), c.status, c.contentType)
		}
		if !strings.HasPrefix(w.Header().Get("Content-Security-Policy"), "default-src 'none';") {
			t.Errorf("%s has no content security policy", c.target)
		}
	}
}

// No compiler reads the modules, and one import that fails leaves the whole page blank.
func TestEveryReferenceIsEmbedded(t *testing.T) {
	reference := regexp.MustCompile(`(?m)(?:from '|^  <(?:link|script) .*(?:href|src)=")([^'"]+\.\w+)['"]`)
	files, _ := fs.Glob(static, "static/*/*.js")
	found := 0
	for _, file := range append(files, "static/index.html", "static/main.js") {
		content, err := static.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range reference.FindAllSubmatch(content, -1) {
			found++
			if _, err := static.ReadFile(path.Join(path.Dir(file), string(match[1]))); err != nil {
				t.Errorf("%s: %v", file, err)
			}
		}
	}
	if found < len(files) {
		t.Errorf("found only %d references in %d files", found, len(files))
	}
}
