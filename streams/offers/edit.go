package offers

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The limits, in bytes, on text that an operator supplies.
const (
	// MaxName is for the names of operators, of their reasons and of their attributes.
	MaxName = 64
	// MaxAttributeText is for the value of an attribute.
	MaxAttributeText = 1024
)

// An Edit is what one operator did to one offer, as data. A recording holds
// edits, so that a program without that operator can repeat its work.
type Edit struct {
	Operator string `json:"operator"`
	// Offer is a position in the event's Offers.
	Offer int `json:"offer"`

	// These are the offer's marks as the operator left them.
	Decline   Reason `json:"decline,omitzero"`
	OwnReason string `json:"ownReason,omitzero"`
	Score     int    `json:"score,omitzero"`
	Remote    bool   `json:"remote,omitzero"`
	Scarce    bool   `json:"scarce,omitzero"`
	// Attributes are those that it set.
	Attributes []Attribute `json:"attributes,omitzero"`
}

// Apply changes one of the event's offers and adds the edit to Edits. After an error nothing has changed.
func (e *Event) Apply(edit Edit) error {
	if edit.Offer < 0 || edit.Offer >= len(e.Offers) {
		return fmt.Errorf("an edit is for offer %d of %d", edit.Offer, len(e.Offers))
	}
	if err := edit.check(); err != nil {
		return err
	}
	o := e.Offers[edit.Offer]
	o.Decline, o.OwnReason, o.Score, o.Remote, o.Scarce = edit.Decline, edit.OwnReason, edit.Score, edit.Remote, edit.Scarce
	for _, attribute := range edit.Attributes {
		o.SetAttribute(attribute.Name, attribute.Text)
	}
	e.Edits = append(e.Edits, edit)
	return nil
}

func (e *Edit) check() error {
	switch {
	case e.Decline >= NoDemand:
		return fmt.Errorf("%s is not one of Marathon's reasons; give a reason of your own to DeclineAs", e.Decline)
	case e.OwnReason != "" && e.Decline == None:
		return errors.New("a reason of its own needs the nearest of Marathon's with it; use DeclineAs")
	case e.OwnReason != "":
		if err := CheckName(e.OwnReason); err != nil {
			return fmt.Errorf("the reason %w", err)
		}
	}
	for _, attribute := range e.Attributes {
		if len(attribute.Text) > MaxAttributeText || !utf8.ValidString(attribute.Text) {
			return fmt.Errorf("the attribute %q must be at most %d bytes of UTF-8", attribute.Name, MaxAttributeText)
		}
	}
	return nil
}

// CheckName refuses a name that is not fit for logs, metrics and terminals.
func CheckName(name string) error {
	unprintable := func(r rune) bool { return !unicode.IsPrint(r) }
	if name == "" || len(name) > MaxName || !utf8.ValidString(name) || strings.ContainsFunc(name, unprintable) {
		return fmt.Errorf("%.80q is not 1 to %d bytes of printable text", name, MaxName)
	}
	return nil
}
