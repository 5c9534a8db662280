from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser

from app.accounts import links
from app.accounts.models import Membership, Project, User


class Command(BaseCommand):
    help = "Print a one-time link that signs a user in. With --project, the user is made if needed."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username", nargs="?", help="Default: the first admin.")
        parser.add_argument("--project", metavar="SLUG", help="Add the user to this project.")
        parser.add_argument("--role", choices=Membership.Role.values, default="member")
        parser.add_argument("--url", default=settings.PUBLIC_URL, help="Default: GRAPHTRIAGE_URL.")

    def handle(self, *args: Any, username: str | None, project: str | None, **options: Any) -> None:
        user = User.objects.filter(username=username).first() if username else links.first_admin()
        if project:
            found = Project.objects.filter(slug=project).first()
            if found is None:
                raise CommandError(f"There is no project '{project}'.")
            user = user or User.objects.create_user(str(username))
            found.memberships.update_or_create(user=user, defaults={"role": options["role"]})
        if user is None:
            raise CommandError(f"There is no user '{username}'. Give --project to add one.")
        self.stdout.write(options["url"].rstrip("/") + links.issue(user))
