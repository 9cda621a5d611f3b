package remote

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/roostmq/roost/cmd/roost/console"
)

// Refusal is an error that the API answered with.
type Refusal struct {
	Status int
	Reason string
	advice string
}

func (r *Refusal) Error() string { return r.Reason + r.advice }

// IsNotFound reports whether the API said that something does not exist.
func IsNotFound(err error) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Status == http.StatusNotFound
}

// OrMissing puts a sentence in place of a 404, which does not say what was missing.
func OrMissing(err error, format string, a ...any) error {
	if IsNotFound(err) {
		return fmt.Errorf(format, a...)
	}
	return err
}

func (c *Client) refusal(response *http.Response, answer []byte) error {
	var body struct{ Reason string }
	if json.Unmarshal(answer, &body) != nil || body.Reason == "" {
		return fmt.Errorf("%s answered %q, which is not Roost's API; check --url", c.address(), response.Status)
	}
	refusal := &Refusal{Status: response.StatusCode, Reason: console.Escape(body.Reason)}
	switch {
	case c.user == nil:
	case refusal.Status == http.StatusUnauthorized:
		refusal.advice = fmt.Sprintf(" (as user %q); %s", c.user.Username(), loginAdvice)
	case refusal.Status == http.StatusNotFound && strings.HasSuffix(c.address(), "/api"):
		refusal.advice = "; the command adds /api itself, so try --url without it"
	case refusal.Status == http.StatusServiceUnavailable:
		refusal.advice = "; see `roost status`, then try again or ask another node with --url"
	}
	return refusal
}

const loginAdvice = "choose a user with --user, and give the password in ROOST_PASSWORD or --password-file"

func (c *Client) unreachable(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("no answer from %s: %w; %s", c.address(), err,
		dialAdvice(err, "start a node with `roost serve`, or name one with --url or ROOST_URL"))
}

func dialAdvice(err error, otherwise string) string {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "use the name that is in the certificate, and give its authority with --ca-cert"
	}
	return otherwise
}
