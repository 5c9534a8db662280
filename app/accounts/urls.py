from django.conf import settings
from django.contrib.auth.views import LogoutView
from django.urls import include, path

from app.accounts import views
from app.accounts.sign_in import SignInView

urlpatterns = [
    path("login/", SignInView.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("password/", views.password, name="password"),
    path("link/<slug:token>/", views.sign_in_link, name="sign-in-link"),
    path("reset/<slug:token>/", views.reset_link, name="reset-link"),
    path("invitation/<slug:token>/", views.invitation, name="invitation"),
]
if settings.OIDC_ISSUER:
    urlpatterns.append(path("oidc/", include("app.accounts.oidc")))  # type: ignore[arg-type]
