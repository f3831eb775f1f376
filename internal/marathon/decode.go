package marathon

import (
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// decoder fills wire types from parsed JSON under their schema tags. Unlike
// json.Unmarshal it matches keys exactly, applies defaults, reports every fault
// with its path and notices unknown fields. Messages never quote a value, which
// could be a credential.
type decoder struct {
	// scope is the app or pod being read, where misplaced fields are looked for.
	scope     reflect.Type
	scopeSite *site
}

// decode fills the struct that target points to. When merging, top-level fields
// that obj lacks keep their values.
func (r *findings) decode(obj object, target any, merge bool) error {
	decoder{}.object(r.top(), obj, reflect.ValueOf(target).Elem(), &rules{}, merge)
	return r.err(InvalidJSON)
}

func (d decoder) object(at *site, obj object, v reflect.Value, r *rules, merge bool) {
	if t := v.Type(); d.scope == nil || t == reflect.TypeFor[AppRequest]() {
		d.scope, d.scopeSite = t, at
	}
	s, given := schemaOf(v.Type()), 0
	for i := range s.fields {
		f := &s.fields[i]
		value, field := obj[f.name], v.FieldByIndex(f.index)
		switch {
		case value != nil:
			given++
			field.SetZero()
			d.value(at.field(f.name), value, field, &f.rules)
		case merge:
		case f.required || r.complete:
			at.field(f.name).fail("is required")
		case f.fallback.IsValid():
			field.Set(f.fallback)
		case field.Kind() == reflect.Struct:
			d.object(at, nil, field, &f.rules, false)
		}
	}
	if given < len(obj) {
		d.warnUnknown(at, obj, s)
	}
}

func (d decoder) value(at *site, value any, v reflect.Value, r *rules) {
	if at.findings.full() || d.special(at, value, v) {
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(at, value, v.Elem(), r)
	case reflect.Struct:
		if obj, ok := expect[object](at, value, "an object"); ok {
			d.object(at, obj, v, r, false)
		}
	case reflect.Map:
		if obj, ok := expect[object](at, value, "an object"); ok {
			d.entries(at, obj, v, r)
		}
	case reflect.Slice:
		if list, ok := expect[[]any](at, value, "a list"); ok {
			d.list(at, list, v, r)
		}
	case reflect.String:
		if text, ok := expect[string](at, value, "a string"); ok {
			v.SetString(checkString(at, text, r))
		}
	case reflect.Bool:
		b, _ := expect[bool](at, value, "true or false")
		v.SetBool(b)
	default:
		if number, ok := expect[float64](at, value, "a number"); ok {
			setNumber(at, number, v, r)
		}
	}
}

func expect[T any](at *site, value any, what string) (T, bool) {
	typed, ok := value.(T)
	if !ok {
		at.fail("must be %s", what)
	}
	return typed, ok
}

func (d decoder) entries(at *site, obj object, v reflect.Value, r *rules) {
	if len(obj) > maxItems {
		at.fail("must hold at most %d entries", maxItems)
		return
	}
	v.Set(reflect.MakeMapWithSize(v.Type(), len(obj)))
	entry := reflect.New(v.Type().Elem()).Elem()
	for _, key := range slices.Sorted(maps.Keys(obj)) {
		entry.SetZero()
		refuseNUL(at, key)
		d.value(at.field(key), obj[key], entry, r)
		v.SetMapIndex(reflect.ValueOf(key), entry)
	}
}

func (d decoder) list(at *site, list []any, v reflect.Value, r *rules) {
	if len(list) > maxItems {
		at.fail("must hold at most %d items", maxItems)
		return
	}
	at.require(len(list) > 0 || !r.nonempty, "must not be empty")
	each := *r
	each.nonempty, each.unique = false, false
	v.Set(reflect.MakeSlice(v.Type(), len(list), len(list)))
	for i, item := range list {
		d.value(at.item(i), item, v.Index(i), &each)
	}
	if r.unique && len(list) > 1 {
		v.SetLen(dropRepeats(v))
	}
}

// dropRepeats moves the first of each kind to the front, and returns how many there are.
func dropRepeats(list reflect.Value) int {
	seen := make(map[string]bool, list.Len())
	for i := range list.Len() {
		if key := string(AppendJSON(nil, list.Index(i).Interface())); !seen[key] {
			list.Index(len(seen)).Set(list.Index(i))
			seen[key] = true
		}
	}
	return len(seen)
}

// refuseNUL keeps an agent from cutting a command, a variable or a path short.
func refuseNUL(at *site, text string) {
	at.require(strings.IndexByte(text, 0) < 0, "must not hold the character NUL")
}

func checkString(at *site, text string, r *rules) string {
	refuseNUL(at, text)
	at.require(text != "" || !r.nonempty, "must not be empty")
	if p := r.pattern; p != nil {
		at.require(text != "" && utf8.RuneCountInString(text) <= p.maxLength && (p.form == nil || p.form.MatchString(text)), p.message)
	}
	if r.enum == nil {
		return text
	}
	for _, permitted := range r.enum {
		if strings.EqualFold(text, permitted) {
			return permitted
		}
	}
	at.fail("must be one of %q", r.enum)
	return ""
}

func setNumber(at *site, number float64, v reflect.Value, r *rules) {
	switch {
	case number < r.min:
		at.fail("must be at least %s", formatNumber(r.min))
	case number > r.max:
		at.fail("must be at most %s", formatNumber(r.max))
	case v.CanFloat():
		v.SetFloat(math.Abs(number)) // -0 would compare as a change
	case number != math.Trunc(number):
		at.fail("must be a whole number")
	default:
		v.SetInt(int64(number))
	}
}

func formatNumber(number float64) string { return strconv.FormatFloat(number, 'f', -1, 64) }

// special decodes the types whose JSON does not follow from their Go shape.
func (d decoder) special(at *site, value any, v reflect.Value) bool {
	obj, isObject := value.(object)
	switch target := v.Addr().Interface().(type) {
	case *spec.VersionInfo:
	case *ignoredPods:
		target.warn(at, value)
	case *spec.Version:
		if text, ok := expect[string](at, value, "a string"); ok && text != "" {
			at.require(target.UnmarshalText([]byte(text)) == nil, "must be a time such as 2020-01-01T00:00:00.000Z")
		}
	case *spec.EnvValue:
		if !isObject {
			target.Value, _ = expect[string](at, value, `a string or {"secret": name}`)
			refuseNUL(at, target.Value)
			break
		}
		var ref spec.PullConfig
		d.object(at, obj, reflect.ValueOf(&ref).Elem(), &rules{}, false)
		target.Secret = ref.Secret
	case *spec.Limit:
		if value == spec.Unlimited {
			*target = spec.Limit(math.Inf(1))
		} else if number, ok := expect[float64](at, value, `a number or "unlimited"`); ok {
			setNumber(at, number, v, &rules{max: maxScalar})
		}
	case *spec.UnreachableStrategy:
		if isObject {
			return false
		}
		text, _ := value.(string)
		target.Disabled = strings.EqualFold(text, spec.Disabled)
		at.require(target.Disabled, `must be an object or "disabled"`)
	case *spec.ExternalOptions:
		if has(obj, spec.CSIKey) || has(obj, "pluginName") {
			d.value(at, value, reflect.ValueOf(&target.CSI).Elem(), &rules{})
		} else {
			d.value(at, value, reflect.ValueOf(&target.DVDI).Elem(), &rules{})
		}
	default:
		return false
	}
	return true
}
