//! The parts of the OpenAPI description that do not come from any one handler.

use utoipa::{
    PartialSchema, ToSchema,
    openapi::{
        Content, Info, License, OpenApi, Ref, ResponseBuilder, SecurityRequirement,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};

use crate::support::error::{Code, ErrorBody};

const SECURITY_SCHEME: &str = "token";

/// Adds the title, the security scheme and the error response to the handlers' description.
pub(super) fn complete(openapi: &mut OpenApi) {
    openapi.info = Info::new("loggia", env!("CARGO_PKG_VERSION"));
    openapi.info.description = Some(env!("CARGO_PKG_DESCRIPTION").into());
    openapi.info.license = Some(License::new(env!("CARGO_PKG_LICENSE")));
    add_security(openapi);
    add_error_response(openapi);
}

fn add_security(openapi: &mut OpenApi) {
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    let components = openapi.components.get_or_insert_default();
    components.add_security_scheme(SECURITY_SCHEME, bearer);
    let no_scopes: [&str; 0] = [];
    openapi.security = Some(vec![
        SecurityRequirement::new(SECURITY_SCHEME, no_scopes),
        // An empty requirement makes the token optional, as it is for a local caller.
        SecurityRequirement::default(),
    ]);
}

/// Adds the error to every operation, since the middleware can refuse any of them.
fn add_error_response(openapi: &mut OpenApi) {
    let schemas = &mut openapi.components.get_or_insert_default().schemas;
    schemas.extend([
        (ErrorBody::name().into(), ErrorBody::schema()),
        (Code::name().into(), Code::schema()),
    ]);
    let content = Content::new(Some(Ref::from_schema_name(ErrorBody::name())));
    let error_response = ResponseBuilder::new()
        .description("A refusal or a failure")
        .content("application/json", content)
        .build();
    for item in openapi.paths.paths.values_mut() {
        let operations = [&mut item.get, &mut item.post, &mut item.delete];
        for operation in operations.into_iter().flatten() {
            let responses = &mut operation.responses.responses;
            responses.insert("default".into(), error_response.clone().into());
        }
    }
}
