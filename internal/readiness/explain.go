package readiness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/kballard/go-shellquote"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/redact"
)

// Limits that keep an explanation on one screen or two.
const (
	maxSiblings     = 8
	maxLines        = 60
	maxMessageRunes = 700
)

// NotReadyError is a wait that ended without success.
type NotReadyError struct {
	// Tree is the result of the last complete poll. It is nil if there was none.
	Tree *Node
	// Cause is the context's error after a timeout or an interrupt, and nil after a failure.
	Cause  error
	At     time.Time
	Waited time.Duration

	unmet     string
	stableFor time.Duration
	// causes is what diagnose has found.
	causes string
}

func (e *NotReadyError) Error() string { return e.Summary() + "\n" + e.Detail() }

// FoundDeleted reports whether err is from a wait that saw the object go.
func FoundDeleted(err error, ref clusters.Ref) bool {
	if failure, ok := errors.AsType[*NotReadyError](err); ok && failure.Tree != nil {
		for node := range failure.Tree.All() {
			if node.deleted && node.Ref == ref {
				return true
			}
		}
	}
	return false
}

// Unwrap tells a timeout from an interrupt.
func (e *NotReadyError) Unwrap() error { return e.Cause }

// Summary is one line that says what was waited for and how the wait ended.
func (e *NotReadyError) Summary() string {
	switch {
	case e.Tree == nil && errors.Is(e.Cause, context.Canceled):
		return "Interrupted"
	case e.Tree == nil:
		return "No answer from the cluster after " + brief(e.Waited)
	case e.Cause == nil:
		return e.Tree.Name() + " failed"
	case errors.Is(e.Cause, context.Canceled):
		return "Interrupted while " + strings.Replace(e.Tree.Name(), "The ", "the ", 1) + " " + e.unmet
	}
	return fmt.Sprintf("%s %s after %s", e.Tree.Name(), e.unmet, brief(e.Waited))
}

// Detail is the path to each object at fault, and the next step.
func (e *NotReadyError) Detail() string {
	if e.Tree == nil {
		return "The wait ended before its first request was answered."
	}
	if e.Tree.Outcome() == Ready {
		return fmt.Sprintf("It is ready now, but has not stayed so for stable_for (%s). Allow a longer timeout, or find out why it flaps.",
			brief(e.stableFor))
	}
	return e.Tree.explain(e.causes, e.At)
}

// explain draws a tree that is not ready, and puts causes between it and the next step.
func (n *Node) explain(causes string, now time.Time) string {
	// Terraform re-wraps every line that does not start with a space.
	lines := kube.Capped(n.draw("", "  ", "  ", now), maxLines)
	culprit := n.culprit()
	return joinNonEmpty("\n\n", strings.Join(lines, "\n"), causes, joinNonEmpty("\n", culprit.nearestHint(), culprit.inspectCommand()))
}

// atFault returns the children that are not ready, worst first and then by name.
func (n *Node) atFault() []*Node {
	unready := slices.DeleteFunc(slices.Clone(n.Children), func(child *Node) bool { return child.Outcome() == Ready })
	slices.SortStableFunc(unready, func(a, b *Node) int {
		return cmp.Or(cmp.Compare(b.severity(), a.severity()), cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Ref.Cluster, b.Ref.Cluster))
	})
	return unready
}

func (n *Node) severity() int {
	switch {
	case n.skipped:
		return 0
	case n.Outcome() == Failed:
		return 3
	}
	for below := range n.All() {
		if below.Grace > 0 {
			return 2
		}
	}
	return 1
}

// culprit is the deepest object on the worst path.
func (n *Node) culprit() *Node {
	if unready := n.atFault(); len(unready) > 0 && !unready[0].skipped && (unready[0].Object != nil || n.State == Ready) {
		return unready[0].culprit()
	}
	return n
}

// Why is one line about the deepest object at fault, or "" if the node is ready.
func (n *Node) Why() string {
	if n.Outcome() == Ready {
		return ""
	}
	if culprit := n.culprit(); culprit != n {
		return culprit.Name() + ": " + withNote(culprit.Text(), culprit.nearestRevisionNote())
	}
	return withNote(n.Text(), revisionNote(n.Object))
}

func (n *Node) nearestRevisionNote() string {
	if note := revisionNote(n.Object); note != "" || n.parent == nil {
		return note
	}
	return n.parent.nearestRevisionNote()
}

func withNote(text, note string) string {
	if note == "" {
		return text
	}
	return text + " (" + note + ")"
}

func (n *Node) nearestHint() string {
	if n.Hint != "" || n.parent == nil {
		return oneLine(n.Hint)
	}
	return n.parent.nearestHint()
}

func (n *Node) draw(parentCluster, first, rest string, now time.Time) []string {
	line := n.Name()
	if n.Ref.Cluster != "" && n.Ref.Cluster != parentCluster && first != rest {
		line += " in " + n.Ref.Cluster
	}
	reason := oneLine(n.Reason)
	if age := now.Sub(n.Since); reason != "" && !n.Since.IsZero() && age >= time.Second {
		reason += " for " + brief(age)
	}
	lines := []string{first + withNote(joinNonEmpty(": ", line, reason, oneLine(n.Message)), revisionNote(n.Object))}
	unready := n.atFault()
	for _, event := range n.events {
		lines = append(lines, rest+"  "+event)
	}
	for i, child := range unready {
		branch, trunk := "├ ", "│ "
		if i == len(unready)-1 {
			branch, trunk = "└ ", "  "
		} else if i == maxSiblings {
			return append(lines, fmt.Sprintf("%s└ and %d more", rest, len(unready)-i))
		}
		lines = append(lines, child.draw(n.Ref.Cluster, rest+branch, rest+trunk, now)...)
	}
	return lines
}

func (n *Node) inspectCommand() string {
	if n.Ref.Kind == "" || n.unread {
		return ""
	}
	resource := strings.ToLower(n.Ref.GroupKind().String())
	words := []string{"kubectl"}
	if n.Ref.Namespace != "" {
		words = append(words, "-n", n.Ref.Namespace)
	}
	switch {
	case n.Object == nil:
		words = append(words, "get", resource, "--show-labels")
	case strings.HasPrefix(n.Ref.Name, "-"):
		words = append(words, "describe", resource, "--", n.Ref.Name)
	default:
		words = append(words, "describe", resource, n.Ref.Name)
	}
	command := shellquote.Join(words...)
	if strings.ContainsFunc(command, isInvisible) {
		return "" // Quotes do not keep a terminal from acting on these.
	}
	return fmt.Sprintf("Inspect it in cluster %q with:\n  %s", n.Ref.Cluster, command)
}

// brief writes a duration as people say it: 40s, 9m, 1m30s, 2h5m.
func brief(d time.Duration) string {
	if d >= 3*time.Minute {
		d = d.Round(time.Minute)
	}
	text := d.Round(time.Second).String()
	for _, zero := range []string{"m0s", "h0m"} {
		if strings.HasSuffix(text, zero) {
			text = text[:len(text)-2]
		}
	}
	return text
}

// escapeSequence matches what sets a terminal's colours, cursor or title.
var escapeSequence = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a\x1b]*(\a|\x1b\\)`)

// isInvisible includes the format characters, which can reverse the order of the text around them.
func isInvisible(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) }

// Printable removes what a terminal would act on, and keeps line breaks and indentation.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if isInvisible(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, escapeSequence.ReplaceAllString(text, ""))
}

// oneLine makes a controller's text safe to print: no credential in a URL, no line breaks, no escape codes, and a bounded length.
func oneLine(text string) string {
	text = redact.Text(escapeSequence.ReplaceAllString(text, ""))
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || isInvisible(r) })
	runes := []rune(strings.Join(words, " "))
	if len(runes) <= maxMessageRunes {
		return string(runes)
	}
	// Wrapped errors put the root cause last.
	return string(runes[:maxMessageRunes/2]) + " ... " + string(runes[len(runes)-maxMessageRunes/2:])
}

func joinNonEmpty(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
