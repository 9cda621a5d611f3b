package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// configFile holds a file's values by flag name, in the form that a flag takes.
// Its errors never quote the file, which may hold secrets.
type configFile map[string]any

// useConfigFile takes the values that the selected command lacks from the file that its --config names.
func useConfigFile(ctx *kong.Context) error {
	commands := ctx.Model.Children
	serve := commands[slices.IndexFunc(commands, func(c *kong.Node) bool { return c.Name == "serve" })]
	for _, flag := range ctx.Selected().Flags {
		if flag.Name != "config" || ctx.FlagValue(flag) == "" {
			continue
		}
		file, err := readConfigFile(ctx.FlagValue(flag).(string), serve.Flags)
		if err != nil {
			return fmt.Errorf("--config: %w", err)
		}
		ctx.AddResolver(kong.ResolverFunc(file.resolve))
	}
	return nil
}

func readConfigFile(path string, flags []*kong.Flag) (configFile, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var document map[string]any
	if err := toml.Unmarshal(content, &document); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := syntax.Position()
			return nil, fmt.Errorf("%s:%d:%d: %w", path, line, column, err)
		}
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	file := configFile{}
	for _, key := range slices.Sorted(maps.Keys(document)) {
		name := strings.ReplaceAll(key, "_", "-")
		i := slices.IndexFunc(flags, func(f *kong.Flag) bool { return f.Name == name })
		if i < 0 || flags[i].Hidden || name == "config" {
			return nil, fmt.Errorf("%s: unknown key %q; the keys are the flags of `roost serve --help`", path, key)
		}
		if file[name] != nil {
			return nil, fmt.Errorf("%s: %s is set twice", path, name)
		}
		if file[name], err = flagValue(document[key], flags[i].Target.Kind()); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", path, key, err)
		}
	}
	return file, nil
}

// flagValue turns numbers into text, so that they pass the checks that a flag
// does: kong would read a bare 30 as a duration of 30 nanoseconds.
func flagValue(v any, kind reflect.Kind) (any, error) {
	switch v := v.(type) {
	case string:
		return v, nil
	case int64, float64:
		if kind != reflect.String {
			return fmt.Sprint(v), nil
		}
	case []any:
		if kind == reflect.Slice {
			return v, nil
		}
	}
	return nil, errors.New("wrong type of value; write it as text in quotes")
}

// resolve gives kong a flag's value. Kong ranks a resolver above the
// environment, so the file stands aside when the flag's variable is set.
func (f configFile) resolve(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	for _, variable := range flag.Envs {
		if _, set := os.LookupEnv(variable); set {
			return nil, nil
		}
	}
	return f[flag.Name], nil
}
