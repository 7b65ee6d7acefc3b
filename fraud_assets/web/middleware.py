"""What holds for every request."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse

from fraud_assets.core.errors import UserError
from fraud_assets.web.pages import problem

# Only our own files load or run. A chart's bars are sized by their style attribute.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def protect(respond: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        request.get_host()  # refuses another name for this machine, through which a foreign page could reach it
        has_null = "\0" in request.path or any("\0" in value for value in request.GET.values())  # PostgreSQL takes none
        response = problem(request, 400, "That address is not valid.") if has_null else respond(request)
        response.headers.setdefault("Content-Security-Policy", _POLICY)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    return middleware


class SignInRequired(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> HttpResponse:
        if "HX-Request" in request.headers:  # a redirect would replace the page, and what was typed on it
            return problem(request, 401, "Not saved: you are signed out. Sign in in another tab, then save again.")
        return super().handle_no_permission(request, view_func)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return problem(request, 422, str(error)) if isinstance(error, UserError) else None
