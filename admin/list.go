package admin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"iter"
	"math"
	"regexp"
	"slices"
	"strings"
)

const (
	defaultPageSize, maxPageSize = 100, 500
	maxFilterBytes               = 1024
	maxColumns                   = 100
)

// listing is what a request's parameters ask of a list.
type listing struct {
	r          *request
	matches    func(name string) bool // Nil matches all.
	sort       string
	reverse    bool
	columns    []string
	page, size int // Page 0 is the whole list.
	total      int
}

func (r *request) listing() (*listing, error) {
	l := &listing{r: r, sort: r.query.Get("sort")}
	var errs [4]error
	l.matches, errs[0] = r.nameFilter()
	l.reverse, errs[1] = r.flag("sort_reverse")
	l.page, errs[2] = r.number("page", 0, 1, math.MaxInt32)
	l.size, errs[3] = r.number("page_size", defaultPageSize, 1, maxPageSize)
	if columns := r.query.Get("columns"); columns != "" {
		l.columns = strings.Split(columns, ",")
	}
	if len(l.columns) > maxColumns {
		return nil, badRequest("columns may name at most %d fields", maxColumns)
	}
	return l, errors.Join(errs[:]...)
}

func (r *request) nameFilter() (func(string) bool, error) {
	text := r.query.Get("name")
	isPattern, err := r.flag("use_regex")
	switch {
	case err != nil || text == "":
		return nil, err
	case len(text) > maxFilterBytes:
		return nil, badRequest("name may be at most %d bytes long", maxFilterBytes)
	case !isPattern:
		text = strings.ToLower(text)
		return func(name string) bool { return strings.Contains(strings.ToLower(name), text) }, nil
	}
	pattern, err := regexp.Compile("(?i)" + text)
	if err != nil {
		return nil, badRequest("name is not a valid regular expression: %v", err)
	}
	return pattern.MatchString, nil
}

// filter drops the items whose names do not match. It gives up with the request, since a pattern can be slow.
func filter[T any](l *listing, items []T, name func(T) string) ([]T, error) {
	l.total = len(items)
	if l.matches == nil {
		return items, nil
	}
	ctx := l.r.Context()
	items = slices.DeleteFunc(items, func(item T) bool { return ctx.Err() != nil || !l.matches(name(item)) })
	return items, ctx.Err()
}

// sortBy orders items by keys that it works out once each. Equal ones keep their order.
func sortBy[T, K any](l *listing, items []T, key func(T) K, compare func(a, b K) int) {
	type keyed struct {
		key   K
		index int
		item  T
	}
	all := make([]keyed, len(items))
	for i, item := range items {
		all[i] = keyed{key(item), i, item}
	}
	direction := 1
	if l.reverse {
		direction = -1
	}
	slices.SortFunc(all, func(a, b keyed) int { return cmp.Or(direction*compare(a.key, b.key), a.index-b.index) })
	for i := range all {
		items[i] = all[i].item
	}
}

// cut returns the items of the page that was asked for.
func cut[T any](l *listing, items []T) ([]T, error) {
	if l.page == 0 {
		return items, nil
	}
	first := int64(l.page-1) * int64(l.size)
	if l.page > 1 && first >= int64(len(items)) {
		return nil, badRequest("page_out_of_range")
	}
	return items[first:min(int(first)+l.size, len(items))], nil
}

type page struct {
	Items         []any    `json:"items"`
	Page          int      `json:"page"`
	PageSize      int      `json:"page_size"`
	PageCount     int      `json:"page_count"`
	ItemCount     int      `json:"item_count"`
	FilteredCount int      `json:"filtered_count"`
	TotalCount    int      `json:"total_count"`
	MissingNodes  []string `json:"missing_nodes"`
}

// present makes the answer from the items that cut left of filtered many.
func present[T, Info any](l *listing, shown []T, filtered int, describe func(T) Info) any {
	item := func(i int) any { return project(describe(shown[i]), l.columns) }
	if l.page == 0 {
		return array{len(shown), item}
	}
	p := page{
		Items: make([]any, len(shown)), Page: l.page, PageSize: l.size, PageCount: (filtered + l.size - 1) / l.size,
		ItemCount: len(shown), FilteredCount: filtered, TotalCount: l.total, MissingNodes: append([]string{}, l.r.missing...),
	}
	for i := range shown {
		p.Items[i] = item(i)
	}
	return p
}

// list answers with items, which are in their default order, as the request's parameters ask.
func list[T, Info any](r *request, items []T, name func(T) string, describe func(T) Info) (any, error) {
	l, err := r.listing()
	if err != nil {
		return nil, err
	}
	if items, err = filter(l, items, name); err != nil {
		return nil, err
	}
	if l.sort != "" {
		sortBy(l, items, func(item T) any { return lookUp(asObject(describe(item)), l.sort) }, compareJSON)
	} else if l.reverse {
		slices.Reverse(items)
	}
	shown, err := cut(l, items)
	if err != nil {
		return nil, err
	}
	return present(l, shown, len(items), describe), nil
}

// inVhosts collects the records of the vhosts that a request covers.
func inVhosts[T any](r *request, in func(vhost string) iter.Seq[T]) (records []T) {
	for _, vhost := range r.vhosts() {
		records = slices.AppendSeq(records, in(vhost))
	}
	return records
}

// asObject returns a description as a client would decode it.
func asObject(info any) (object map[string]any) {
	encoded, _ := json.Marshal(info) // Descriptions always encode, and as objects.
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	_ = decoder.Decode(&object)
	return object
}

func lookUp(value any, path string) any {
	for name := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		if value = object[name]; value == nil {
			break
		}
	}
	return value
}

// compareJSON orders two values of one field. A missing one counts as zero.
func compareJSON(a, b any) int {
	key := func(value any) (number float64, text string) {
		switch value := value.(type) {
		case json.Number:
			number, _ = value.Float64()
		case string:
			text = value
		case bool:
			if value {
				number = 1
			}
		}
		return number, text
	}
	aNumber, aText := key(a)
	bNumber, bText := key(b)
	return cmp.Or(cmp.Compare(aNumber, bNumber), cmp.Compare(aText, bText))
}

// project keeps only the given fields of a description, or all if there are none.
func project(info any, columns []string) any {
	if columns == nil {
		return info
	}
	whole, kept := asObject(info), map[string]any{}
	for _, column := range columns {
		value := lookUp(whole, column)
		if value == nil {
			continue
		}
		into, names := kept, strings.Split(column, ".")
		for _, name := range names[:len(names)-1] {
			inner, ok := into[name].(map[string]any)
			if !ok {
				inner = map[string]any{}
				into[name] = inner
			}
			into = inner
		}
		into[names[len(names)-1]] = value
	}
	return kept
}
