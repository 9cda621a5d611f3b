package operate

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// settings reads KEY=VALUE arguments. A value is a JSON number, boolean, string,
// array or object if it can be, and otherwise text.
func settings(pairs []string) (map[string]any, error) {
	values := map[string]any{}
	for _, pair := range pairs {
		key, text, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("%q is not KEY=VALUE", pair)
		}
		var value any = text
		if json.Valid([]byte(text)) {
			decoder := json.NewDecoder(strings.NewReader(text))
			decoder.UseNumber()
			if err := decoder.Decode(&value); err != nil {
				return nil, err
			}
		}
		values[key] = value
	}
	return values, nil
}

// object is a JSON object that prints on one line, in the form that settings reads.
type object map[string]json.RawMessage

func (o object) String() string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(o)) {
		pairs = append(pairs, key+"="+string(o[key]))
	}
	return strings.Join(pairs, " ")
}

// optional leaves a cell empty for a figure that the API left out.
func optional[T any](value *T) any {
	if value == nil {
		return ""
	}
	return *value
}

func age(d time.Duration) string {
	const day = 24 * time.Hour
	if d >= 2*day {
		return fmt.Sprintf("%dd", d/day)
	}
	return max(d, 0).Round(time.Second).String()
}

func since(unixMillis int64) string { return age(time.Since(time.UnixMilli(unixMillis))) }

func yesNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}
