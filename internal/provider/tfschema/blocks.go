package tfschema

import (
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
)

// SingleBlock is a block that may be given once. Its attributes that are Required are so only when it is.
func SingleBlock(description string, members Attributes, validators ...validator.Object) schema.SingleNestedBlock {
	var required []string
	for name, member := range members {
		if attribute, ok := member.(schema.StringAttribute); ok && attribute.Required {
			attribute.Required, attribute.Optional = false, true
			attribute.MarkdownDescription = RequiredNote + attribute.MarkdownDescription
			members[name], required = attribute, append(required, name)
		}
	}
	return schema.SingleNestedBlock{MarkdownDescription: description, Attributes: members, Validators: append(validators, Requires(required...))}
}

// ListBlock is a block that may be repeated. At least minimum must be given.
func ListBlock(description string, minimum int, members Attributes, nested Blocks, validators ...validator.Object) schema.ListNestedBlock {
	list := schema.ListNestedBlock{
		MarkdownDescription: description,
		NestedObject:        schema.NestedBlockObject{Attributes: members, Blocks: nested, Validators: validators},
	}
	if minimum > 0 {
		list.Validators = []validator.List{listvalidator.IsRequired(), listvalidator.SizeAtLeast(minimum)}
	}
	return list
}
