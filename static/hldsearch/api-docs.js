const api = document.getElementById("api");

SwaggerUIBundle({
  domNode: api,
  url: api.dataset.schema,
  deepLinking: true,
  // The default would send the document's address to an outside validator.
  validatorUrl: null,
  requestInterceptor(request) {
    request.headers["X-CSRFToken"] = api.dataset.csrf;
    return request;
  },
});
