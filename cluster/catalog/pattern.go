package catalog

import (
	"regexp"
	"regexp/syntax"
	"strings"
)

// A pattern is a regular expression in RE2's syntax, so matching takes linear
// time. RE2 has no lookaround, but RabbitMQ's users often exclude names with a
// leading negative lookahead, as in ^(?!amq\.).*, so that one form is supported
// by matching its parts separately.
type pattern struct {
	excluded []*regexp.Regexp
	required *regexp.Regexp
}

const (
	lookahead     = "(?!"
	maxLookaheads = 16
	// maxLookaheadTries bounds the search for a lookahead's closing parenthesis.
	maxLookaheadTries = 64
)

func compilePattern(what, source string) (*pattern, *Error) {
	if err := checkSize(what, len(source), MaxTextBytes); err != nil {
		return nil, err
	}
	if p := compileExclusion(source); p != nil {
		return p, nil
	}
	required, err := regexp.Compile(source)
	if err != nil {
		return nil, Errorf(PreconditionFailed, "invalid %s '%s' (the syntax is RE2's, plus a leading ^(?!...)): %v", what, source, err)
	}
	return &pattern{required: required}, nil
}

// compileExclusion returns nil unless source is ^, negative lookaheads, and an
// expression with no alternative that would escape them.
func compileExclusion(source string) *pattern {
	if !strings.HasPrefix(source, "^"+lookahead) {
		return nil
	}
	var p pattern
	rest := source[1:]
	for strings.HasPrefix(rest, lookahead) && len(p.excluded) < maxLookaheads {
		var excluded *regexp.Regexp
		if excluded, rest = cutGroup(rest[len(lookahead):]); excluded == nil {
			return nil
		}
		p.excluded = append(p.excluded, excluded)
	}
	// The empty group keeps the parser from merging the alternatives.
	if tree, err := syntax.Parse("()"+rest, syntax.Perl); err != nil || tree.Op == syntax.OpAlternate {
		return nil
	}
	if p.required = compileAnchored(rest); p.required == nil {
		return nil
	}
	return &p
}

// cutGroup compiles s up to the parenthesis that closes it: the first one that
// follows a whole expression.
func cutGroup(s string) (group *regexp.Regexp, rest string) {
	for i, tries := 0, 0; i < len(s) && tries < maxLookaheadTries; i++ {
		if s[i] == ')' {
			tries++
			if group = compileAnchored(s[:i]); group != nil {
				return group, s[i+1:]
			}
		}
	}
	return nil, ""
}

func compileAnchored(source string) *regexp.Regexp {
	if _, err := syntax.Parse(source, syntax.Perl); err != nil {
		return nil
	}
	anchored, _ := regexp.Compile("^(?:" + source + ")")
	return anchored
}

func (p *pattern) matches(s string) bool {
	for _, excluded := range p.excluded {
		if excluded.MatchString(s) {
			return false
		}
	}
	return p.required.MatchString(s)
}
