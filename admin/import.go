package admin

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/roostmq/roost/admin/definitions"
	"github.com/roostmq/roost/cluster"
	"github.com/roostmq/roost/cluster/catalog"
)

// Import writes definitions to the cluster of a node that is ready, whole or not
// at all, and lists what Roost left out. If vhost is not empty, all goes into that vhost.
func Import(ctx context.Context, node *cluster.Node, broker Broker, doc *definitions.Document, vhost string) (unsupported []string, err error) {
	plan, err := planImport(node.View(), broker, doc, vhost)
	if err != nil {
		return nil, err
	}
	result, err := node.Write(ctx, plan.Batch)
	if err != nil {
		return nil, err
	}
	if err := plan.Explain(result); err != nil {
		return nil, badRequest("%s", err)
	}
	return plan.Unsupported, nil
}

func planImport(view *catalog.View, broker Broker, doc *definitions.Document, vhost string) (*definitions.Plan, error) {
	placed := -1
	plan, err := doc.Plan(view, vhost, func() catalog.GroupID {
		placed++
		return broker.PlaceQueue(view, placed)
	})
	if err != nil {
		return nil, badRequest("%s", err) // Whatever the catalog's code, the fault is in the file.
	}
	return plan, nil
}

func (a *api) exportDefinitions(r *request) (any, error) {
	return definitions.Export(r.view, r.name("vhost"), a.Version), nil
}

func (a *api) importDefinitions(r *request) (any, error) {
	var err error
	if r.dryRun, err = r.flag("dry_run"); err != nil {
		return nil, err
	}
	doc, err := readDefinitions(r)
	if errors.As(err, new(*http.MaxBytesError)) {
		return nil, err
	} else if err != nil {
		return nil, badRequest("%s", err)
	}
	var unsupported []string
	if r.dryRun {
		plan, err := planImport(r.view, a.Broker, doc, r.name("vhost"))
		if err != nil {
			return nil, err
		}
		unsupported = plan.Unsupported
	} else if unsupported, err = Import(r.Context(), a.Node, a.Broker, doc, r.name("vhost")); err != nil {
		return nil, err
	}
	if len(unsupported) == 0 {
		return noContent, nil
	}
	return map[string][]string{"unsupported": unsupported}, nil
}

// readDefinitions reads the body, or the part "file" of a form.
func readDefinitions(r *request) (*definitions.Document, error) {
	form, err := r.MultipartReader()
	if errors.Is(err, http.ErrNotMultipart) {
		return definitions.Parse(r.Body)
	}
	for err == nil {
		part, partErr := form.NextPart()
		if err = partErr; err == nil && part.FormName() == "file" {
			return definitions.Parse(part)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil, errors.New(`the form has no part named "file"`)
	}
	return nil, err
}
