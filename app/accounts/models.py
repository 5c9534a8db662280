from django.contrib.auth.models import AbstractUser
from django.db import models
from django.urls import reverse


class User(AbstractUser):
    pass


class Project(models.Model):
    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=100)
    default_branch = models.CharField(max_length=200, default="main")
    # Each run's budgets, in percent by name, unless it gives its own.
    budgets = models.JSONField(default=dict, db_default={}, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("project", args=[self.slug])

    def model_url(self, name: str) -> str:
        return reverse("models", args=[self.slug], query={"name": name})


class FormerSlug(models.Model):
    """A slug that a project had before it was renamed. Addresses with it keep working."""

    slug = models.SlugField(unique=True)
    project = models.ForeignKey(Project, models.CASCADE, related_name="former_slugs")

    def __str__(self) -> str:
        return self.slug


class Membership(models.Model):
    class Role(models.TextChoices):
        VIEWER = "viewer"
        MEMBER = "member"
        ADMIN = "admin"

    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role, default=Role.MEMBER)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "project"], name="one_membership")]

    def __str__(self) -> str:
        return f"{self.user}, {self.role} of {self.project}"


class SignInLink(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    # None if the server's operator made the link, or if it predates this column.
    issued_by = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    token_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Sign-in link for {self.user}"


class Invitation(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="invitations")
    role = models.CharField(max_length=10, choices=Membership.Role)
    token_hash = models.CharField(max_length=64, unique=True)
    created_by = models.ForeignKey(User, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Invitation to {self.project}"


class Token(models.Model):
    """An API token, which gives a program access to one project."""

    class Admin(models.TextChoices):
        NONE = ""
        PROJECT = "project"
        SERVER = "server"  # Also the project's.

    project = models.ForeignKey(Project, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    can_write = models.BooleanField(default=True)
    administers = models.CharField(max_length=10, choices=Admin, default="", db_default="")
    token_hash = models.CharField(max_length=64, unique=True)
    ending = models.CharField(max_length=4)  # Shown so that people can tell tokens apart.
    created_at = models.DateTimeField(auto_now_add=True)
    # None if the token was made on the command line, or if it predates this column.
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    last_used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"token {self.name}"


class Tally(models.Model):
    """A rate limit's count of attempts in one window of time."""

    key = models.CharField(max_length=64, primary_key=True)
    count = models.PositiveIntegerField(default=0)
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"{self.count} tries"


class AuditEntry(models.Model):
    """One change that an admin made to a project, or with no project to the server."""

    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="audit_entries")
    at = models.DateTimeField(auto_now_add=True)
    actor = models.CharField(max_length=200)
    what = models.TextField()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.actor} {self.what}"


class PostedForm(models.Model):
    """A form that was sent, so that sending the same again does nothing. See `repeats`."""

    key = models.CharField(max_length=64, primary_key=True)
    location = models.TextField(blank=True)  # Where it led. Empty until it has been handled.
    showed_a_secret = models.BooleanField(default=False)
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.location
